# Word lists for the pattern recognizers.
# Lists named *_patterns hold regular expression alternatives, whose order is significant.

# Postal codes of US states, Canadian provinces and Australian states.
state_code_patterns: [
  'A[ABEKLPRZ]', BC, 'C[AOT]', 'D[CE]', FL, GA, HI, 'I[ADLN]', 'K[SY]', LA, 'M[ABDEINOST]', 'N[BCDEHJLMSVY]',
  'O[HKNR]', 'P[AER]', QC, RI, 'S[CDK]', 'T[NX]', UT, 'V[AT]', 'W[AIVY]', NSW, VIC, QLD,
]

# English street types that have no other common meaning.
street_type_patterns: [
  street, st, avenue, ave, road, rd, lane, ln, boulevard, blvd, highway, hwy, parkway, pkwy, crescent, terrace,
  broadway, str,
]

# English street types that are also ordinary words.
ambiguous_street_type_patterns: [
  drive, dr, way, place, pl, court, ct, circle, cir, square, sq, trail, plaza, alley, close, row, walk, loop, pike,
  grove, 'gardens?', mews, quay, heights, hill, park, ridge, crossing, expressway, freeway, turnpike, parade,
  esplanade, wharf, rise, cove, path,
]

# The other street suffixes of the US Postal Service. Most are ordinary words, so they need a long house number.
rare_street_types: [
  Annex, Arcade, Bayou, Beach, Bend, Bluff, Branch, Bridge, Brook, Burg, Bypass, Camp, Canyon, Cape, Causeway, Center,
  Centre, Circle, Cliff, Club, Common, Corner, Course, Court, Cove, Creek, Crest, Crossroad, Curve, Dale, Dam, Divide,
  Drive, Estate, Extension, Fall, Ferry, Field, Flat, Ford, Forest, Forge, Fork, Fort, Gateway, Glen, Green, Grove,
  Harbor, Haven, Hill, Hollow, Inlet, Island, Isle, Junction, Key, Knoll, Lake, Land, Landing, Light, Loaf, Lock, Lodge,
  Mall, Manor, Meadow, Mill, Mission, Motorway, Mount, Mountain, Neck, Orchard, Oval, Overpass, Park, Parkway, Pass,
  Passage, Pine, Plain, Point, Port, Prairie, Radial, Ramp, Ranch, Rapid, Rest, Ridge, River, Road, Route, Rue, Run,
  Shoal, Shore, Skyway, Spring, Spur, Square, Station, Stravenue, Stream, Street, Summit, Throughway, Trace, Track,
  Trafficway, Tunnel, Underpass, Union, Valley, Via, Viaduct, View, Village, Ville, Vista, Walk, Wall, Way, Well,
]

# Street types that precede the street name, as in `Rue des Lilas`.
street_prefix_patterns: [
  rue, avenue, avenida, 'avda\.?', 'av\.', boulevard, bd, chemin, allée, impasse, quai, via, viale, vicolo, piazza,
  piazzetta, corso, strada, largo, calle, carrer, carretera, camino, paseo, plaza, rua, rúa, travessa, praça, estrada,
  alameda, 'ul\.', ulica, 'al\.', trg, jalan,
]

# Street types that end the street name, as in `Hauptstraße`.
street_suffix_patterns: [
  'stra(?:ss|ß)e', 'str\.', gasse, weg, platz, allee, damm, ufer, straat, laan, plein, gracht, dreef, vej, gade,
  stræde, veien, vegen, gata, gatan, vägen, katu, tie, kuja, braut, vegur, stræti, utca, útja, ' út', ' u\.', rakpart,
  tér, cesta, ulica, caddesi, sokak,
]

# The last word of the name of a residential building, its street or its district.
building_type_patterns: [
  'Apartments?', Colony, Court, Enclave, Heights, House, Lane, Mansions, Marg, Nagar, Residency, Road, Society, Street,
  'Towers?',
]

# Parts of a building.
unit_type_patterns: [
  apt, apartment, suite, ste, unit, flat, floor, room, building, bldg, piso, puerta, appartamento, piano, wohnung, étage,
]

# Words that do not occur between a house number and a street type, as in `5 minutes down the road`.
non_street_words: [
  a, am, an, and, are, at, best, block, blocks, by, day, days, different, first, for, from, hour, hours, in, is, it,
  km, mile, miles, min, mins, minute, minutes, more, my, new, of, 'on', one, or, other, our, people, per, pm, second,
  star, stars, that, the, this, to, two, was, way, week, weeks, with, year, years, your,
]

# Prefixes of providers' API keys that match at any length. `token_formats.json` has more, with exact lengths.
api_key_prefix_patterns: [
  sk-, '[spr]k_(?:live|test|prod)_', whsec_, 'gh[pousr]_', github_pat_, 'gl(?:pat|dt|rt|ptt|cbt|oas|ft|agent|soat|imt)-',
  'xox[abeoprs]-', xapp-, AIza, 'ya29\.', hf_, gsk_, xai-, pplx-, r8_, npm_, pypi-, 'SG\.', 'shp(?:at|ss|ca|pa)_',
  'do[opr]_v1_', lsv2_, tvly-, pcsk_, nvapi-, GOCSPX-, 'lin_(?:api|oauth)_', 'hv[sbr]\.', ntn_, dckr_pat_, dckr_oat_,
  'dp\.(?:pt|st|sa|ct)\.', 'gl(?:c|sa)_', 'sntry[su]_', PMAK-, pul-, 'pscale_(?:pw|tkn|oauth)_', rubygems_, xkeysib-,
  'sq0(?:atp|csp)-', 'sb(?:p|_secret)_', figd_, 'ATATT', 'ATCTT', 'fo1_', 'fm[12][ar]?_', HRKU-, 'NR(?:AK|II|JS)-', pnu_,
  sgp_, 'shippo_(?:live|test)_', 'duffel_(?:live|test)_', 'dt0c01\.', AGE-SECRET-KEY-, ops_eyJ, 'tskey-[a-z]+-', nfp_,
  'vc[pk]_', 'ph[xs]_', 'pat-(?:na|eu)1-', jina_, e2b_, csk-, fw_, rnd_, napi_, CFPAT-, bkua_, CCIPAT_, 'sha256~', AKCp,
  LTAI, ABSK,
]

# Keys whose prefix is too common to identify them without their exact form.
api_key_patterns: [
  'dapi[a-f0-9]{32}(?:-\d)?', 'secret_[A-Za-z0-9]{43}', 'A[KS]IA[A-Z\d]{16}', 'SK[0-9a-f]{32}', 'key-[0-9a-f]{32}',
  '[0-9a-f]{32}-us\d\d?', 'pat[A-Za-z0-9]{14}\.[a-f0-9]{64}', '\d{8,10}:AA[\w-]{33}', '[\w~.]{3}\dQ~[\w~.-]{31,34}',
  '[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,70}', 'EAA[A-Z][A-Za-z0-9]{56,400}', 'fc-[0-9a-f]{32}', 'sk_[0-9a-f]{48}',
]

# Payment card brands.
card_brand_patterns: [
  visa, 'master ?card', amex, 'american express', discover, jcb, diners, maestro,
]

# The start of the domains of public mail services.
mail_providers: [
  aol, bol, comcast, daum, fastmail, gmail, gmx, googlemail, hanmail, hotmail, icloud, kpnmail, laposte, libero,
  live.com, mail.com, mail.ru, msn, naver, orange.fr, outlook, proton, protonmail, qq, rambler, rediffmail, sfr,
  t-online, uol, virgilio, wanadoo, web.de, yahoo, yandex, ymail, ziggo,
]

# Apple devices, whose default host name includes the name of the owner.
apple_device_patterns: [
  macbook, mbp, imac, iphone, ipad, airpods, 'mac-(?:mini|studio|pro)', apple-watch,
]

# Other device names that occur in host names.
other_device_patterns: [
  mac, air, laptop, desktop, pc, phone, tablet, android, galaxy, pixel, thinkpad, surface, chromebook,
]

# Values of a user field that do not identify a person.
generic_user_names: [
  admin, anonymous, appuser, assistant, centos, circleci, daemon, default, dev, elastic, failure, fedora, foo, foobar,
  grafana, guest, kibana, kube, mariadb, me, mongo, myuser, mysql, nobody, postgres, readonly, redis, root, system,
  test, testuser, ubuntu, user, username, www-data,
]

# Default passwords that are also the names of their products.
default_passwords: [
  cassandra, clickhouse, elastic, grafana, keycloak, mariadb, minio, mongo, mongodb, mysql, neo4j, postgres, postgresql,
  rabbitmq, redis, ubuntu,
]

# Words that mark a key or a token in source code as a placeholder, as in `your-api-key`.
placeholder_words: [
  account, api, dummy, example, fake, key, mock, placeholder, sample, test, token, your,
]

# Built-in Windows accounts.
windows_built_in_users: [
  admin, administrator, guest,
]

# Tags of documentation comments and common annotations, which look like `@handles`.
documentation_tags: [
  arg, attr, brief, dataclass, deprecated, enum, func, inheritdoc, link, override, param, params, prop, readonly,
  retval, see, since, throws, todo, tparam, typedef, typeparam, var,
]
