# Names are found with Sudachi, in `names/japanese.py`, and addresses in `recognizers/postcodes.py`.
script: han
has_word_boundaries: false
labels:
  SECRET: [パスワード, 暗証番号, 認証コード, セキュリティコード, パスコード, 合言葉]
  EMAIL_ADDRESS: [メール, メールアドレス]
  PHONE_NUMBER: [電話, 電話番号, 携帯, 携帯番号, 連絡先]
  DATE_OF_BIRTH: [生年月日, 誕生日, 生まれ, 出生]
  ZIP_CODE: [郵便番号, 〒]
  CARD_DIGITS: [下4桁, 下四桁]
  CREDIT_CARD: [カード番号]
  ID_NUMBER: [マイナンバー, 個人番号, 口座番号, 旅券番号, パスポート番号, 免許番号, 免許証番号, 保険証番号, 免許証, 保険証, パスポート, 在留カード, 年金番号, 身分証, 本人確認書類, 本人確認番号,
    身分証明書, 身分証明書番号, 被保険者番号, 住民票コード, 証明書番号, 納税者番号]
  PERSON: [氏名, お名前, 姓名, 名字, 苗字, フリガナ, ふりがな, 宛名, 顧客名, お客様名, 担当者名, 患者名]
  USER_ID: [ユーザ名, ユーザー名]
  LOCATION: [住所, 所在地, 番地, 建物名, お届け先, 配送先, 送付先, ご住所]
  possible_person: [名前, 顧客, お客様, 担当, 担当者, 契約者, 名義人, 申込者, 受取人, 利用者, 会員, 購入者]
key_stems:
  SECRET: [パスワ, 暗証]
  PHONE_NUMBER: [電話, 携帯]
  DATE_OF_BIRTH: [生年, 誕生]
  ZIP_CODE: [郵便]
  ID_NUMBER: [身分, 本人確認, 免許, 保険証]
  LOCATION: [住所]
business_labels: [注文, 追跡, 伝票, 予約, 商品, 請求書, 受付番号]
cues:
  SECRET: [ログイン, サインイン, パスは, 認証情報]
  PHONE_NUMBER: [連絡, 折り返, にかけ, 繋が, つなが, 新しい番号, ショートメール, 着信, 番号が変わ, 番号を変, 前の番号, 古い番号, 別の番号, 認証コード, 留守電]
requests: [ください, お願い]
links: [は, が, です, はい]
speech:
  at: [アットマーク, アット]
  dot: [ドット]
  digits: {ゼロ: 0, イチ: 1, ニー: 2, サン: 3, ヨン: 4, ゴー: 5, ロク: 6, ナナ: 7, ハチ: 8, キュウ: 9}
