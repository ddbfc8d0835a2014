# English keys are the patterns in `core/field_categories.py`. These labels apply to sentences and questions.
script: latin
accented_letters: é
tagger: {unit: word, threshold: 0.3}
labels:
  SECRET: [password, passphrase, passcode, pin, pin number, pin code, security code, verification code, one-time code,
    cvv, cvc, pw, pwd, wifi code, wifi key, wi-fi code, wi-fi key, network key, security answer, sms code, login code,
    2fa code, code you texted, code i got by text, code i received by text]
  PHONE_NUMBER: [phone number, mobile number, cell number, callback number, telephone number, contact number,
    best number, cell phone, my cell, my mobile, my phone, new number, my number, whatsapp, landline, tel, txt me,
    mera number]
  DATE_OF_BIRTH: [date of birth, birthday, birth date, birthdate, dob, born, b-day, bday]
  ZIP_CODE: [zip, zip code, zipcode, postcode, postal code, post code]
  CARD_DIGITS: [last four, last 4, last four digits, last 4 digits]
  CREDIT_CARD: [card number]
  ID_NUMBER: [social security number, your social, my social, ssn, passport number, national id, id number,
    licence number, license number, national insurance number, tax id, account number, routing number, aadhaar,
    pan card, pan number, passport, driver's license, drivers license, driving licence, taxpayer id, aadhar]
  PERSON: [your name, your full name, your first name, your last name, your surname, first and last name,
    who am i speaking, maiden name]
  USER_ID: [username, user name]
key_stems:
  SECRET: [passw]
  PHONE_NUMBER: [telephon]
  DATE_OF_BIRTH: [birth]
  # Also the words of many languages that have no file.
  ZIP_CODE: [postal, postcode, zipcode, postnum, postnr, postinum, postkod, posta kod, kode pos, poczt, postovn, postansk,
    iranyitosz]
  ID_NUMBER: [identity, passport, taxpayer]
  LOCATION: [residen]
business_labels: [zip file, zip archive]
cues:
  SECRET: [my login, my pass, credentials, creds, log in, logged in, logging in, sign in, signed in, signing in,
    keep typing, keep entering, i typed, i entered, i type, locked out]
  PHONE_NUMBER: [old number, other number, work number, home number, get hold of, get in touch, verification code]
requests: [please, provide, enter, tell me, give me, confirm, i need, i'll need]
links: [is, was, are, it's, its, it is, that's, that is, would be, should be, sure, yes, yeah, ok, okay, of course, um,
  uh, my, the, please, thanks, thank you]
greetings: [Hi, Hello, Dear, Thanks, "Thank you,", I'm, This is]
conjunctions: [and, but, so]
passwords:
  statements:
    - '(?:^|[.,!] |\b(?:my|our|his|her|your|the|and)(?: \S+){0,2} )pass(?:word|phrase|code)(?: (?:for|on|to) (?:my|the|our|his|her|this|that) \S+(?: \S+)?| for \S+)? (?:is|was)(?: still| now| just| simply| actually)?:? '
    - '(?:change|changed|set|update|updated) (?:my|the|our|his|her|it)(?: \w+)? pass(?:word|phrase|code) to '
    - '(?:my(?: \w+)? pass(?:word|phrase|code)(?::|''s)|security answer is) '
  owners: [my, our, your, his, her, wifi]
  endings: [please, thanks, btw, i, if, can, could, which, yesterday, today]
  predicates: ['*ary', '*where', '*proof', '*ed', '*ing', '*ally', '*tly', '*able', '*ible', '*ive', '*ous', '*less',
    '*ful', '*ical', '*ional', '*ory', '*ic', '*ient', '*ent', '*-in', '*-time', absent, acting, admin-only, again,
    almost, already, alright, always, ambiguous, anymore, anything, awesome, awful, back, bad, being, below, blank,
    bogus, broken, case, causing, characters, digits, chosen, clear, complex, cool, correct, corrupt, crap, crazy, current, dead, default,
    done, down, due, dumb, easy, either, else, empty, everything, expire, extra, fake, 'false', far, fine, forever,
    forgotten, fresh, garbage, generic, getting, gibberish, giving, gone, good, great, hard, having, here, hidden,
    history, however, important, incomplete, incorrect, insecure, invalid, junk, kinda, known, lame, large, leak,
    lengthy, letters, long, longer, lost, lowercase, maybe, me, mine, missing, mostly, never, new, nil, none, nonsense,
    nothing, 'null', numbers, obsolete, 'off', often, ok, okay, old, older, overdue, overwritten, perfect, plain,
    plaintext, poor, pretty, private, probably, public, quite, random, rather, ready, redundant, reset, right, rubbish,
    safe, same, secret, secure, set, short, shorter, showing, shown, silly, similar, simple, small, somehow, sometimes,
    stale, still, stolen, strange, strong, stronger, stuck, stupid, super, support, taken, text, there, toast, too,
    tough, trash, tricky, 'true', unavailable, unclear, unique, unknown, unsafe, unset, unsure, uppercase, valid, weak,
    weaker, weird, what, written, wrong, yours]
  adjective_suffixes: [ness, ly]
speech:
  at: [at]
  dot: [dot]
  _: [underscore]
  '-': [dash, hyphen]
  digits: {oh: 0}
  repeats: {double: 2, triple: 3}
