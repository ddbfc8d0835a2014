script: latin
accented_letters: àâæçéèêëîïôœùûüÿ
tagger: {unit: word, threshold: 0.4}
labels:
  SECRET: [mot de passe, mdp, code secret, code confidentiel, code de sécurité, code de vérification, code pin,
    code d'accès, cryptogramme, code personnel, clé de sécurité, code wifi, code wi-fi, code du wifi, clé wifi,
    code sms, code reçu par sms]
  EMAIL_ADDRESS: [courriel, adresse mail, adresse e-mail, adresse électronique]
  PHONE_NUMBER: [téléphone, numéro de téléphone, numéro de portable, mon portable, appelez-moi, me joindre,
    mon numéro, numéro de contact, rappelez-moi, m'appeler, nouveau numéro, tél, joignable, ligne directe, mon fixe]
  DATE_OF_BIRTH: [date de naissance, naissance, né le, née le, né(e) le, anniversaire, date naiss, est née, est né,
    suis née, suis né, date de naiss]
  ZIP_CODE: [code postal, mon cp]
  CARD_DIGITS: [se terminant par, se termine par, finissant par, quatre derniers, 4 derniers]
  CREDIT_CARD: [numéro de carte, carte bancaire, carte de crédit, carte bleue]
  ID_NUMBER: [sécurité sociale, sécu, nir, numéro insee, passeport, carte d'identité, pièce d'identité, cni,
    numéro fiscal, permis de conduire, numéro de compte, rib, carte vitale, assurance sociale, registre national,
    numéro avs, numéro d'assuré, titre de séjour, numéro d'identité, numéro de permis, numéro national, n° ss,
    numéro ss, num identité, numéro d'identification, identifiant national, identifiant fiscal]
  PERSON: [prénom, prénoms, nom de famille, nom complet, nom de naissance, nom et prénom, votre nom, ton nom]
  USER_ID: [nom d'utilisateur, pseudo]
  LOCATION: [adresse, domicile, rue, adresse de livraison, adresse de facturation, adresse postale, j'habite,
    déménagé au, je réside, rue et numéro, numéro et rue]
  local_name: [nom]
  possible_person: [client, utilisateur, titulaire, passager, destinataire, expéditeur, employé, salarié, locataire,
    bénéficiaire, assuré, demandeur, adhérent]
key_stems:
  SECRET: [de passe]
  PHONE_NUMBER: [numero portable, num portable]
  DATE_OF_BIRTH: [naiss]
  ID_NUMBER: [identite, passeport, securite soc]
  LOCATION: [adres]
business_labels: [commande, facture, suivi, réservation, référence, produit, colis, dossier]
cues:
  SECRET: [identifiants, connecter, connecte, connectais, connexion]
  PHONE_NUMBER: [portable, rappeler, appeler, appelez, joindre, composer, coup de fil, contacter, texto, sms,
    message au, ancien numéro, ancienne ligne, autre numéro, code de vérification]
  DATE_OF_BIRTH: [née, né à, né en]
  LOCATION: [livr*, envo*, expédi*, colis, enlèvement, habit*, déménag*, emménag*, sommes, suis, adresse, domicil*,
    log*, vis, passer, venir, chez, dépos*, laiss*, où, recev*, arriv*, coursier, voisin*, récupér*, retour, trouv*,
    situé*]
requests: [veuillez, merci de, s'il vous plaît]
links: [est, était, sont, c'est, le, la, au, à, mon, ma, de, du, oui, bien sûr, voici, merci, un, serait]
introductions: [je m'appelle, mon nom est, mon prénom est, mon nom de famille est, je me nomme, mon nom complet est]
titles: [mme, mlle, monsieur, madame, mademoiselle, docteur]
greetings: [Bonjour, Salut, "Bonjour, je suis", Je suis, "Merci,", Cher, Chère, "Cordialement,", Au nom de, Ici, M.]
particles: [de, du, le, la, des]
conjunctions: [et, mais]
passwords:
  statements:
    - '(?:mot de passe|mdp)(?: (?:de|du|pour)(?: \S+){1,3}?| actuel| wifi)?,? (?:est|etait|c''est|c''etait)(?: toujours| maintenant)? ?:? '
  owners: [mon, notre]
  endings: [merci, svp, s'il]
  predicates: ['*lide', '*aire', '*nel', '*é', '*ée', '*és', '*able', '*ible', '*oire', '*ique', '*ant', '*if', '*eux',
    '*ment', ancien, assez, bien, bloqué, bon, celui-ci, changé, complexe, compromis, correct, court, difficile, déjà,
    encore, erroné, expiré, facile, faible, faux, fort, ici, inconnu, incorrect, invalide, long, là, mal, mauvais,
    modifié, nouveau, nul, ok, oublié, pareil, perdu, personnel, piraté, périmé, quoi, refusé, rejeté, requis, secret,
    simple, super, sûr, toujours, trop, vide]
  adjective_suffixes: [ment, ement]
speech: {at: [arobase, arrobase], dot: [point], _: [tiret bas], '-': [tiret]}
phone_regions: [FR, BE, CH]
phone_prepositions: [au]
national_ids:
  fr.nir: '[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d|[12]\d\d(?:0[1-9]|1[0-2])\d[\dAB]\d{8}'
  be.nn: '\d\d\.\d\d\.\d\d-\d{3}\.\d\d'
  ch.ssn: '756\.\d{4}\.\d{4}\.\d\d'
addresses:
  - '{number}(?: bis| ter)?,? (?i:rue|avenue|av\.|boulevard|bd|chemin|allée|impasse|quai|route|place|cours) {street}'
cued_addresses:
  - '(?:{number},? )?(?i:rue|avenue|av\.|boulevard|bd|chemin|allée|impasse|quai|résidence|lotissement|lieu-dit|faubourg) {street}'
  - '{number},? (?i:square|passage|sentier|cité) {street}'
