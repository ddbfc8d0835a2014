script: latin
accented_letters: àèéìíòóùú
tagger: {unit: word, threshold: 0.7}
labels:
  SECRET: [parola d'ordine, parola chiave di accesso, codice segreto, codice di sicurezza, codice di verifica,
    codice di accesso, codice pin, chiave di rete, chiave wifi, chiave del wifi, codice wifi, codice del wifi,
    codice sms, codice otp, ricevuto via sms, ricevuto per sms]
  EMAIL_ADDRESS: [posta elettronica, indirizzo email]
  PHONE_NUMBER: [telefono, numero di telefono, cellulare, recapito, chiamami, chiamatemi, mio numero, chiamarmi,
    contattarmi, numero di contatto, nuovo numero, numero nuovo, cell., chiamate, telefonarmi, telefonatemi]
  DATE_OF_BIRTH: [data di nascita, nascita, nato il, nata il, nato, nata, compleanno, data di nasc, compio gli anni]
  ZIP_CODE: [codice postale, codice di avviamento postale, mio cap, il cap, c.a.p., al cap, cap di]
  CARD_DIGITS: [termina con, finisce con, ultime quattro, ultime 4]
  CREDIT_CARD: [numero di carta, numero della carta, carta di credito]
  ID_NUMBER: [codice fiscale, c.f., carta d'identità, passaporto, patente, tessera sanitaria, numero di conto,
    conto corrente, numero del documento, cod fiscale, il cf, mio cf, numero documento, documento d'identità,
    mio documento, permesso di soggiorno, numero identificativo personale, numero di identificazione]
  PERSON: [cognome, nome completo, nome e cognome, nominativo, intestatario, suo nome, tuo nome, come si chiama]
  USER_ID: [nome utente]
  LOCATION: [indirizzo, domicilio, residenza, indirizzo di spedizione, indirizzo di consegna, abito in, vivo in,
    risiedo in]
  local_name: [nome]
  possible_person: [cliente, utente, titolare, passeggero, paziente, destinatario, mittente, dipendente, contatto,
    beneficiario, richiedente, assicurato]
  possible_postcode: [cap]
key_stems:
  PHONE_NUMBER: [cellul, recapit]
  DATE_OF_BIRTH: [compleanno]
  ID_NUMBER: [identita, fiscale, passaporto]
  LOCATION: [indirizz]
business_labels: [ordine, fattura, spedizione, prenotazione, riferimento, prodotto, articolo, pratica]
cues:
  SECRET: [credenziali, accedere, accesso, entrare con, entravo con, entro con]
  PHONE_NUMBER: [richiamare, richiamatemi, provate al, chiamare, comporre, squillo, trovate al, contattare, messaggio,
    sms, scrivetemi, scrivimi, vecchio numero, altro numero, codice di verifica]
  LOCATION: [consegn*, sped*, mand*, invi*, pacco, ritir*, abit*, viv*, trasfer*, stiamo, indirizzo, casa, venire,
    lasci*, dove, ricev*, arriv*, corriere, vicino]
requests: [per favore, mi dica, fornisca, inserisca]
links: [è, "e'", era, sono, il, lo, la, mio, mia, di, del, in, sì, certo, ecco, grazie, al, sarebbe]
introductions: [mi chiamo, il mio nome è, il mio cognome è, il mio nome completo è]
titles: [sig., sig.ra, signor, signora, dott., dott.ssa, dottor, dottoressa]
greetings: [Ciao, Salve, "Buongiorno, sono", Sono, "Grazie,", Gentile, Caro, Cara, "Cordiali saluti,", A nome di]
particles: [di, de, del, della, da, dal, lo, la]
conjunctions: [e, ma, però]
passwords:
  statements:
    - '(?:password|parola d''ordine)(?: (?:di|del|della|per)(?: \S+){1,3}?| nuova| attuale)? (?:e''?|era)(?: ancora| sempre)?:? '
  owners: [mia, nostra]
  endings: [grazie, per favore]
  predicates: ['*ica', '*nale', '*aria', '*ata', '*ita', '*uta', '*bile', '*oria', '*ente', '*iva', abbastanza, ancora,
    breve, complessa, compromessa, corretta, corta, debole, difficile, diversa, facile, forte, giusta, lunga, mia,
    molto, nuova, ok, persa, personale, quella, questa, qui, richiesta, segreta, semplice, sempre, sicura, stessa, sua,
    troppo, tua, uguale, vecchia, vuota]
  adjective_suffixes: [mente]
speech: {at: [chiocciola], dot: [punto], _: [trattino basso], '-': [trattino]}
phone_regions: [IT]
phone_prepositions: [al, allo, sul]
national_ids:
  it.codicefiscale: '[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]'
addresses:
  - '(?:Via|(?:in|di|a) via|(?i:viale|vicolo|piazza|piazzale|corso|strada|contrada|borgo|rotonda|stretto|incrocio|canale)) {street},? (?:n\.? ?)?{number}'
cued_addresses:
  - '(?:Via|in via|Corso|Largo|(?i:viale|vicolo|piazza|località|frazione|lungomare)) {street}(?:,? (?:n\.? ?)?{number})?'
