script: latin
accented_letters: áéèêëíïóöúü
tagger: {unit: word, threshold: 0.6}
labels:
  SECRET: [wachtwoord, paswoord, pincode, beveiligingscode, verificatiecode, toegangscode, ww, inlogcode, wificode,
    wifisleutel, netwerksleutel, wifi-code, sms-code]
  EMAIL_ADDRESS: [e-mailadres, mailadres]
  PHONE_NUMBER: [telefoon, telefoonnummer, mobiel, mobiele nummer, gsm, bel me, bel mij, bereikbaar op, mijn nummer,
    bellen, appje, 06-nummer, contactnummer, te bereiken op, nieuwe nummer, nieuw nummer, terugbellen,
    telefoonnr]
  DATE_OF_BIRTH: [geboortedatum, geboren, verjaardag, jarig, geb., geb datum, geb.datum, geboren op, geboortedag]
  ZIP_CODE: [postcode]
  CARD_DIGITS: [eindigt op, eindigend op, laatste vier, laatste 4]
  CREDIT_CARD: [kaartnummer, creditcardnummer]
  ID_NUMBER: [bsn, burgerservicenummer, sofinummer, rijksregisternummer, paspoort, paspoortnummer, identiteitskaart,
    rijbewijs, rijbewijsnummer, rekeningnummer, documentnummer, id-kaart, paspoortnr, identiteitsbewijs, legitimatie,
    bsn-nummer, id-nummer, identiteitsnummer, burgerservicenr, persoonsnummer, identificatienummer, insz]
  PERSON: [voornaam, achternaam, familienaam, volledige naam, klantnaam, rekeninghouder, kaarthouder, uw naam, je naam]
  USER_ID: [gebruikersnaam]
  LOCATION: [adres, straat, straatnaam, huisnummer, afleveradres, bezorgadres, factuuradres, woonadres, ik woon,
    verhuisd naar]
  local_name: [naam]
  possible_person: [klant, gebruiker, ontvanger, afzender, passagier, medewerker, contactpersoon, huurder, aanvrager,
    verzekerde, begunstigde]
key_stems:
  SECRET: [wachtw]
  PHONE_NUMBER: [mobiel, noodn]
  DATE_OF_BIRTH: [geboort, verjaar]
  ID_NUMBER: [identiteit, paspoort, burgerserv, legitim]
  LOCATION: [woon]
business_labels: [bestelling, bestelnummer, ordernummer, factuur, factuurnummer, zending, boeking, artikel, referentie]
cues:
  SECRET: [inloggen, ingelogd, inloggegevens, aanmelden]
  PHONE_NUMBER: [opneem, bereiken, belletje, bel, gebeld, appen, sms, berichtje, oude nummer, andere nummer,
    verificatiecode]
  ZIP_CODE: [bezorgen, bezorging, wonen in, woon in, postcodegebied]
  LOCATION: [bezorg*, lever*, stuur*, stur*, pakket*, ophalen, woon*, won*, verhui*, zitten, adres, koerier, buren]
requests: [alstublieft, graag, geef]
links: [is, was, luidt, zijn, het, dat, de, op, aan, in, mijn, ja, natuurlijk, zeker, bedankt, wordt]
introductions: [ik heet, mijn naam is, mijn achternaam is, mijn voornaam is, mijn volledige naam is]
titles: [dhr., mevr., meneer, mevrouw, de heer]
greetings: [Hallo, Hoi, Ik ben, U spreekt met, "Bedankt,", Beste, Geachte heer, "Met vriendelijke groet,", Op naam van]
particles: [van, de, der, den, ter, ten, te, het, "'t"]
conjunctions: [en, maar]
passwords:
  statements:
    - '(?:wachtwoord|paswoord)(?: (?:van|voor)(?: \S+){1,3}?)? (?:is|was|luidt)(?: nu| nog steeds| gewoon)?:? '
  owners: [mijn, ons]
  endings: [alstublieft, bedankt]
  predicates: ['*eel', '*ig', '*lijk', '*baar', '*loos', '*isch', '*eerd', '*end', 'ge*d', 'ge*t', 'ver*d', 'ver*t',
    'ver*en', alweer, anders, best, correct, erg, fout, foutief, gestolen, goed, heel, hetzelfde, hier, juist, kort,
    kwijt, lang, leeg, makkelijk, nieuw, ok, oké, onjuist, opeens, opgeslagen, oud, simpel, slecht, steeds, sterk, weer,
    weg, zoek, zwak]
  adjective_suffixes: [e]
speech: {at: [apenstaartje, at], dot: [punt], _: [liggend streepje], '-': [streepje]}
phone_regions: [NL, BE]
phone_prepositions: [op]
national_ids:
  nl.bsn: '\d{4}\.\d\d\.\d{3}'
addresses:
  - '(?:{word} ){0,2}(?P<compound>{word}(?:straat|laan|weg|plein|gracht|dreef|kade|singel|steeg|dijk|hof|pad|baan|ring|boulevard)) {number}'
cued_addresses:
  - '(?:aan de|op de|naar de) (?P<address>{word}(?: {word})? \d{1,3}[a-z]?\b)'
