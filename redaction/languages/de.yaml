script: latin
accented_letters: äöüßé
tagger: {unit: word, threshold: 0.35}
labels:
  SECRET: [passwort, kennwort, geheimzahl, geheimnummer, sicherheitscode, bestätigungscode, zugangscode, prüfziffer,
    passwörter, zugangsdaten, pin-code, netzwerkschlüssel, wlan-schlüssel, wlan-code, meine tan, die tan, sms-tan,
    sms-code, einmalcode]
  EMAIL_ADDRESS: [e-mail-adresse, mailadresse]
  PHONE_NUMBER: [telefon, telefonnummer, handy, handynummer, rufnummer, mobilnummer, festnetz, erreichbar unter,
    erreichen mich, meine nummer, rufen sie mich, kontaktnummer, neue nummer, mobil, rückruf, durchwahl,
    erreichbar, tel.-nr, handynr, telefonnr, mobilnr]
  DATE_OF_BIRTH: [geburtsdatum, geburtstag, geboren, geb., geb datum, geb.-datum, geb.datum, geboren am]
  ZIP_CODE: [postleitzahl, plz]
  CARD_DIGITS: [endet auf, endet mit, endziffern, endung, letzten vier, letzten 4]
  CREDIT_CARD: [kartennummer, kreditkarte]
  ID_NUMBER: [steuer-id, steuernummer, identifikationsnummer, idnr, ausweis, personalausweis, ausweisnummer, reisepass,
    passnummer, versicherungsnummer, versichertennummer, führerschein, führerscheinnummer, kontonummer, ahv-nummer,
    sv-nummer, versicherungsnr, perso, steuernr, ausweisnr, reisepassnummer, steuer id, sozialversicherung,
    personalausweisnummer, rentenversicherung]
  PERSON: [vorname, nachname, familienname, geburtsname, vollständiger name, kundenname, kontoinhaber, karteninhaber,
    ihr name, ihren namen, wie heißen sie]
  USER_ID: [benutzername, nutzername, anmeldename]
  LOCATION: [adresse, anschrift, straße, strasse, lieferadresse, rechnungsadresse, wohnadresse, hausnummer,
    ich wohne, wohnsitz]
  possible_person: [kunde, kundin, benutzer, nutzer, inhaber, empfänger, absender, mitarbeiter, ansprechpartner,
    fahrgast, antragsteller, versicherter, mieter]
key_stems:
  SECRET: [kennw]
  PHONE_NUMBER: [rufn, handy, festnetz, notfalln]
  DATE_OF_BIRTH: [geburt, gebor]
  ZIP_CODE: [postleit]
  ID_NUMBER: [ausweis, steuer, sozialvers]
  LOCATION: [anschrift, wohn]
business_labels: [bestellung, bestellnummer, rechnung, rechnungsnummer, sendungsnummer, auftrag, auftragsnummer,
  artikel, artikelnummer, buchung, buchungsnummer]
cues:
  SECRET: [anmelden, anmeldung, angemeldet, einloggen, eingeloggt, das login, anmeldedaten]
  PHONE_NUMBER: [anrufen, versuchen sie es unter, erreichen, wählen, klingeln, rufen, durchrufen, zurückrufen, sms,
    nachricht an, alte nummer, andere nummer, bestätigungscode]
  ZIP_CODE: [liefern sie nach, postleitzahlbereich, postleitzahlgebiet, postleitzahlengebiet]
  LOCATION: [liefer*, schick*, send*, paket, abhol*, wohn*, umgezogen, gezogen, adresse, anschrift, bote, kurier,
    nachbar*]
  DATE_OF_BIRTH: [zur welt, jahrgang]
requests: [bitte, nennen sie, ich brauche]
links: [ist, war, lautet, lauten, sind, heißt, der, die, das, am, in, mein, meine, ja, klar, gerne, danke, es, sie,
  wäre, den]
introductions: [ich heiße, ich heisse, mein name ist, mein name lautet, mein nachname ist, mein vorname ist]
titles: [herr, herrn]
greetings: [Hallo, Ich bin, Hier ist, Hier spricht, "Danke,", Lieber, Liebe, Sehr geehrte Frau, Frau, "Guten Tag,",
  "Viele Grüße,", Auf den Namen]
particles: [von, van, zu, der]
conjunctions: [und, aber, oder, doch]
passwords:
  statements:
    - '(?:passwort|kennwort)(?: (?:fur|fuer|zu|zum|vom|von)(?: \S+){1,3}?)? (?:ist|war|lautet|heißt)(?: jetzt| immer noch| einfach)?:? '
  owners: [mein, unser]
  endings: [bitte, danke]
  predicates: ['*onal', '*isiert', '*ig', '*lich', '*isch', '*bar', '*los', '*iert', '*end', abgelaufen, alt, bekannt,
    egal, einfach, erforderlich, falsch, futsch, ganz, geblieben, gehackt, geheim, gelöscht, gesetzt, gespeichert,
    gesperrt, gestohlen, geändert, gleich, gut, hier, immer, inkorrekt, kaputt, komplett, korrekt, kurz, lang, leer,
    leicht, leider, müll, neu, ok, okay, pflicht, pflichtfeld, schlecht, schrott, schwach, schwer, sicher, standard,
    stark, total, unbekannt, unsicher, vergessen, verloren, verschlüsselt, voraussetzung, vorhanden, weg, wie, wieder,
    wohl, zurückgesetzt]
  adjective_suffixes: [em]
speech: {at: [at, ät, klammeraffe], dot: [punkt], _: [unterstrich], '-': [bindestrich, minus], digits: {zwo: 2}}
phone_regions: [DE, AT, CH]
phone_prepositions: [unter]
national_ids:
  de.idnr: '\d\d \d{3} \d{3} \d{3}'
addresses:
  - '(?:{word}-){0,3}(?:(?P<compound>{word}(?:stra(?:ß|ss)e|str\.|gasse|weg|platz|allee|ring|damm|ufer))|{word}[ -](?:Stra(?:ß|ss)e|Str\.|Gasse|Allee|Damm)|{word}-(?:Weg|Platz|Ring)) {number}'
cued_addresses:
  - '(?P<address>(?:Am|An der|An den|Auf dem|Auf der|Im|In der|In den|Zum|Zur|Unter den|Hinter der) {word}(?: {word})? \d{1,3}[a-z]?)(?:[,!?\n]|\.?$| in | \d{5})'
