script: hangul
has_word_boundaries: false
tagger: {unit: character, threshold: 0.6, further_threshold: 0.4}
labels:
  SECRET: [비밀번호, 비밀 번호, 비번, 패스워드, 암호, 인증번호, 인증 번호, 보안코드, 보안 코드]
  EMAIL_ADDRESS: [이메일, 이메일 주소, 메일 주소]
  PHONE_NUMBER: [전화, 전화번호, 전화 번호, 휴대폰, 휴대폰 번호, 핸드폰, 핸드폰 번호, 휴대전화, 연락처, 연락, 문자, 새 번호, 제 번호, 폰번호]
  DATE_OF_BIRTH: [생년월일, 생일, 출생, 출생일, 태어났, 태어난, 생입니다, 생이에요, 생년 월일]
  ZIP_CODE: [우편번호, 우편 번호, 우편 코드, (우)]
  CARD_DIGITS: [끝자리, 뒷자리, 뒤 4자리, 마지막 네 자리, 마지막 4자리]
  CREDIT_CARD: [카드번호, 카드 번호]
  ID_NUMBER: [주민등록번호, 주민번호, 주민 등록 번호, 외국인등록번호, 여권번호, 여권 번호, 면허번호, 면허 번호, 계좌번호, 계좌 번호, 신분증, 운전면허, 여권, 주민등록, 식별번호, 신분증번호,
    건강보험번호, 사회보장번호]
  PERSON: [성명, 성함, 고객명, 실명, 예금주, 환자명]
  USER_ID: [아이디, 사용자명, 사용자 이름]
  LOCATION: [주소, 배송지, 거주지, 상세주소]
  local_name: [이름]
  possible_person: [고객, 사용자, 수령인, 수취인, 받는 사람, 보내는 사람, 담당자, 승객, 환자, 주문자, 예약자, 받는 분, 보내는 분, 신청자, 회원, 신청인, 피보험자, 계약자, 수익자,
    구매자]
key_stems:
  SECRET: [비밀, 비번, 암호]
  PHONE_NUMBER: [전화, 휴대, 폰, 연락]
  DATE_OF_BIRTH: [생년, 생일, 출생]
  ZIP_CODE: [우편]
  ID_NUMBER: [주민, 신분, 여권, 면허]
  LOCATION: [주소, 거주]
business_labels: [주문, 주문번호, 송장, 송장번호, 운송장, 예약, 예약번호, 상품]
cues:
  SECRET: [로그인, 계정]
  PHONE_NUMBER: [걸어, 통화, 예전 번호, 이전 번호, 다른 번호, 인증번호]
requests: [주세요, 주십시오]
links: [은, 는, 이, 가, 네, 예, 제, 입니다, 이에요, 예요, 요]
introductions: [제 이름은, 내 이름은, 저의 이름은, 성함은, 성명은]
greetings: [저는, "안녕하세요,", 안녕하세요 저는, 받는 사람은, "감사합니다,", 담당자는]
honorifics: [입니다, 이에요, 이라고 합니다, 라고 합니다, 님, 씨, ' 고객님', ' 님', ' 씨', 이고, 인데요]
speech: {at: [골뱅이], dot: [점, 닷], digits: {공: 0, 영: 0}}
phone_regions: [KR]
national_ids:
  no_checksum: '\d\d[01]\d[0-3]\d-[1-8]\d{6}'  # Numbers issued since October 2020 have no check digit.
addresses:
  - '(?:{hangul}{1,7}[도시구군읍면] ){0,4}{hangul}{2,8}\d{0,3}(?:로|길|거리)(?: ?\d{1,4}번?길)? \d{1,4}(?:-\d{1,4})?(?:번지)?(?:,? (?:{hangul}{2,10} )?\d{1,4}[동층호]){1,3}'
  - '(?:{hangul}{1,7}[도시구군읍면] ){1,4}{hangul}{1,8}\d{0,3}(?:로|길|동|가|거리)(?: ?\d{1,4}번?길)? (?:지하|산)? ?\d{1,4}(?:-\d{1,4})?(?:번지)?(?: \({hangul}{2,10}\))?'
