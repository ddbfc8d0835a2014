# Model-written sentences and keys, into which `redaction_planted.py` inserts Faker's values.
# Even-numbered sentences were used for tuning, and odd-numbered ones are reported.
en:
  locale: en_US
  keys: {name: full_name, password: password, id: national_id, phone: mobile, dob: birthDate, address: street_address, zip: zip}
  chat: ["Hi, it's {name} again, about my refund.", "My name is {name}.", "the password for my account is {password}", "I typed {email} and my password is {password}.", "Sure, my social security number is {id}.", "SSN {id}, born {dob}", "You can reach me on {phone} after six.", "My phone number is {phone}", "My date of birth is {dob}.", "I was born on {dob}", "Please charge {card} instead.", "I live at {address}."]
ja:
  locale: ja_JP
  keys: {name: 氏名, password: パスワード, id: 個人番号, phone: 電話番号, dob: 生年月日, address: 住所, zip: 郵便番号}
  chat: ["お世話になっております。{name}と申します。", "名前は{name}です。", "パスワードを{password}に変更しました。", "パスワードは{password}です。", "マイナンバーは{id}になります。", "メールは{email}です。", "{phone}までお電話ください。", "電話番号は{phone}です。", "誕生日は{dob}です。", "生年月日：{dob}", "カードは{card}を使います。", "カード番号は{card}です。"]
es:
  locale: es_ES
  keys: {name: nombre_completo, password: contraseña, id: dni, phone: teléfono, dob: fecha_nacimiento, address: dirección, zip: código_postal}
  chat: ["Buenas tardes, soy {name} y tengo un problema con un cobro.", "Me llamo {name}.", "Quiero cambiar mi clave a {password}, por favor.", "Mi contraseña es {password}", "El número de mi DNI es {id}.", "Mi documento de identidad: {id}", "Pueden llamarme al {phone} por la tarde.", "Mi teléfono es {phone}", "Nací el {dob} en Sevilla.", "Mi fecha de nacimiento es {dob}", "Envíenlo a {address}, gracias.", "Vivo en {address}.", "Pagué con la {card}.", "Mi correo es {email}"]
pt:
  locale: pt_BR
  keys: {name: nome, password: senha, id: cpf, phone: celular, dob: data_de_nascimento, address: endereço, zip: cep}
  chat: ["Boa tarde, aqui é {name}, preciso de ajuda.", "Meu nome é {name}.", "A senha da minha conta é {password}.", "Minha senha é {password}", "Segue o CPF do titular: {id}", "Meu CPF é {id}", "Pode me ligar no {phone} amanhã.", "Meu telefone é {phone}", "Nasci em {dob}.", "Minha data de nascimento é {dob}", "Meu CEP é {zip}.", "Meu endereço é {address}.", "Paguei com o {card}.", "Meu e-mail é {email}"]
fr:
  locale: fr_FR
  keys: {name: nom, password: mot_de_passe, id: numéro_sécurité_sociale, phone: téléphone, dob: date_de_naissance, address: adresse, zip: code_postal}
  chat: ["Bonsoir, ici {name}, je vous écris pour un remboursement.", "Je m'appelle {name}.", "J'ai essayé avec le mot de passe {password} sans succès.", "Mon mot de passe est {password}", "Voici mon numéro de sécu : {id}", "Mon numéro de sécurité sociale est {id}", "Vous pouvez me joindre au {phone}.", "Mon téléphone est le {phone}", "Je suis née le {dob} à Lyon.", "Ma date de naissance est le {dob}", "Merci de livrer au {address}.", "J'habite {address}.", "J'ai payé avec la {card}.", "Mon courriel est {email}"]
de:
  locale: de_DE
  keys: {name: Nachname, password: Passwort, id: Steuernummer, phone: Telefonnummer, dob: Geburtsdatum, address: Anschrift, zip: PLZ}
  chat: ["Guten Abend, hier schreibt {name} wegen einer Rückerstattung.", "Ich heiße {name}.", "Ich habe mein Kennwort auf {password} geändert.", "Mein Passwort ist {password}", "Die Sozialversicherungsnummer lautet {id}.", "Meine Steuer-ID ist {id}", "Sie erreichen mich unter {phone}.", "Meine Handynummer ist {phone}", "Ich wurde am {dob} geboren.", "Mein Geburtsdatum ist der {dob}", "Bitte an {address} liefern.", "Meine Adresse ist {address}.", "Bezahlt habe ich mit {card}.", "Meine E-Mail ist {email}"]
it:
  locale: it_IT
  keys: {name: cognome, password: password, id: codice_fiscale, phone: cellulare, dob: data_di_nascita, address: indirizzo, zip: cap}
  chat: ["Buonasera, sono {name} e vorrei un rimborso.", "Mi chiamo {name}.", "La password del mio account è {password}.", "La mia password è {password}", "Ecco il codice fiscale: {id}", "Il mio codice fiscale è {id}", "Potete chiamarmi al {phone}.", "Il mio numero di telefono è {phone}", "Sono nata il {dob} a Bari.", "La mia data di nascita è {dob}", "Spedite a {address}, grazie.", "Abito in {address}.", "Ho pagato con la {card}.", "La mia email è {email}"]
nl:
  locale: nl_NL
  keys: {name: naam, password: wachtwoord, id: bsn, phone: telefoonnummer, dob: geboortedatum, address: adres, zip: postcode}
  chat: ["Goedemiddag, met {name}, ik wil mijn geld terug.", "Mijn naam is {name}.", "Ik heb mijn wachtwoord veranderd in {password}.", "Mijn wachtwoord is {password}", "Hier is mijn burgerservicenummer: {id}", "Mijn BSN is {id}", "U kunt mij bellen op {phone}.", "Mijn telefoonnummer is {phone}", "Ik ben op {dob} geboren.", "Mijn geboortedatum is {dob}", "Graag bezorgen op {address}.", "Mijn adres is {address}.", "Ik heb betaald met {card}.", "Mijn e-mailadres is {email}"]
ru:
  locale: ru_RU
  keys: {name: ФИО, password: пароль, id: ИНН, phone: телефон, dob: дата_рождения, address: адрес, zip: индекс}
  chat: ["Добрый вечер, это {name}, хочу вернуть товар.", "Меня зовут {name}.", "Я вошёл с паролем {password}, но ничего не вижу.", "Мой пароль {password}", "Вот мой ИНН: {id}", "Номер паспорта {id}", "Перезвоните мне на {phone}.", "Мой телефон {phone}", "Я родилась {dob}.", "Дата рождения: {dob}", "Доставьте на {address}.", "Мой адрес: {address}", "Я платил картой {card}.", "Моя почта {email}"]
zh:
  locale: zh_CN
  keys: {name: 姓名, password: 密码, id: 身份证号, phone: 手机号, dob: 出生日期, address: 收货地址, zip: 邮编}
  chat: ["你好，我是{name}，想申请退款。", "我叫{name}。", "我把密码改成了{password}。", "我的密码是{password}", "证件号码：{id}", "我的身份证号是{id}", "请打{phone}联系我。", "我的手机号是{phone}", "我是{dob}出生的。", "我的生日是{dob}", "请寄到{address}。", "我的地址是{address}", "我用{card}付的款。", "我的邮箱是{email}"]
ko:
  locale: ko_KR
  keys: {name: 이름, password: 비밀번호, id: 주민등록번호, phone: 연락처, dob: 생년월일, address: 주소, zip: 우편번호}
  chat: ["안녕하세요, {name}입니다. 환불하고 싶어요.", "제 이름은 {name}입니다.", "비밀번호를 {password}로 바꿨어요.", "제 비밀번호는 {password}입니다", "주민번호 {id} 입니다.", "제 주민등록번호는 {id}입니다", "{phone}으로 연락 주세요.", "제 전화번호는 {phone}입니다", "생일은 {dob}이에요.", "생년월일은 {dob}입니다", "우편번호는 {zip}예요.", "주소는 {address}입니다", "{card} 카드로 결제했어요.", "제 이메일은 {email}입니다"]
hi:
  locale: hi_IN
  keys: {name: नाम, password: पासवर्ड, id: आधार_संख्या, phone: मोबाइल, dob: जन्म_तिथि, address: पता, zip: पिन_कोड}
  chat: ["नमस्ते, मैं {name} हूँ और मुझे रिफंड चाहिए।", "मेरा नाम {name} है।", "मैंने पासवर्ड बदलकर {password} कर दिया।", "मेरा पासवर्ड {password} है", "आधार कार्ड का नंबर {id} है।", "मेरा आधार नंबर {id} है", "मुझे {phone} पर कॉल करें।", "मेरा फ़ोन नंबर {phone} है", "मेरा जन्म {dob} को हुआ था।", "मेरी जन्म तिथि {dob} है", "पिन कोड {zip} है।", "मेरा पता {address} है", "मैंने {card} से भुगतान किया।", "मेरा ईमेल {email} है"]
ar:
  locale: ar_SA
  keys: {name: الاسم, password: كلمة_المرور, id: رقم_الهوية, phone: رقم_الجوال, dob: تاريخ_الميلاد, address: العنوان, zip: الرمز_البريدي}
  chat: ["مساء الخير، أنا {name} وأريد استرجاع المبلغ.", "اسمي {name}.", "غيرت كلمة السر إلى {password} أمس.", "كلمة المرور هي {password}", "هذا رقم هويتي: {id}", "رقم الهوية هو {id}", "اتصلوا بي على {phone}.", "رقم هاتفي {phone}", "ولدت في {dob}.", "تاريخ ميلادي هو {dob}", "الرمز البريدي هو {zip}.", "بريدي الإلكتروني {email}", "دفعت بالبطاقة {card}."]
