# Word lists for name detection, in lower case.
# Lists named *_patterns hold regular expression alternatives, whose order is significant.

# Titles that precede a name.
titles: [
  capt, dame, dr, frau, herr, madam, madame, miss, mme, mr, mrs, ms, mx, prof, professor, rev, senor, señor, sgt, sir,
]

# Abbreviations that follow a name.
name_suffixes: [dds, dvm, esq, ii, iii, iv, jr, md, phd, sr]

# Particles inside a name, as in `van der Berg`.
particles: [
  al, bin, da, de, del, della, den, der, di, dos, du, el, ibn, la, le, ter, van, von,
]

# Months and weekdays, with their abbreviations.
calendar_words: [
  apr, april, aug, august, dec, december, feb, february, fri, friday, jan, january, jul, july, jun, june, mar, march,
  may, mon, monday, nov, november, oct, october, sat, saturday, sep, sept, september, sun, sunday, thu, thursday, tue,
  tuesday, wed, wednesday,
]

# Calendar words that are also given names.
calendar_given_names: [
  april, august, jan, june, may,
]

# Assistants, software, devices and services that look like personal names.
product_names: [
  airbnb, airpods, alexa, amex, ansible, anthropic, argo, asana, bash, cassandra, celery, chromebook, claude, codex,
  copilot, cortana, datadog, debian, django, docker, elasticsearch, figma, gemini, gemma, github, gitlab, gmail, golang,
  google, gradle, grafana, grok, hadoop, haiku, helm, heroku, imac, istio, java, javadoc, jenkins, jira, jupyter, kafka,
  kibana, klarna, kotlin, kubernetes, laravel, llama, lyft, mastercard, maven, mbp, mistral, nginx, numpy, okta, ollama,
  openai, opus, paypal, postgres, prisma, prometheus, protobuf, pydantic, python, qwen, readline, redis, shopify, siri,
  slack, sonnet, splunk, supabase, terraform, thinkpad, trello, twilio, uber, ubuntu, venmo, vercel, webpack, zelle,
  zendesk,
]

# Abbreviations used in source code.
code_terms: [
  admin, api, app, apt, args, async, avg, bool, config, conn, contrib, ctx, del, dest, dev, devel, dict, doc, elif,
  elsif, enum, env, eta, etc, http, iban, idx, iface, impl, inode, int, json, kwargs, lat, len, lib, libs, lng, lon,
  max, min, msg, mutex, num, params, prod, proto, req, res, resp, sbin, sha, sku, src, str, sys, tty, uri, url,
  util, utils, uuid, val, var, yaml,
]

# Last parts of the German, Dutch and English compounds that name fields and files, and never people.
field_ending_patterns: [
  aantal, 'adres(?:se)?', anschrift, anzahl, bedrag, betrag, bezeichnung, datum, daten, 'files?', gebuhr, gewicht,
  ierung, keit, kosten, menge, methode, 'nummern?', preis, prijs, schreibung, schrijving, status, summe, termin, ungsart,
  ungsgrund, zeit,
]

# Chat shorthand and greetings.
chat_terms: [
  bonjour, bot, bruh, btw, cant, ciao, danke, dont, gracias, hey, hi, hola, idk, im, lmao, lol, merci, ok, okay, omg,
  oui, pls, tho, thx, ur, ya, yall,
]

# Words that mark the preceding words as an organisation or a place, as in `Morgan Bank`.
non_person_suffixes: [
  ag, airlines, airport, associates, ave, avenue, bakery, bank, bay, bistro, boulevard, boutique,
  cafe, center, centre, cinema,
  city, clinic, co, college, company, consulting, corp, corporation, county, foundation, gmbh, group, holdings,
  hospital, hotel, hotels, inc, industries, inn, institute, international, island, labs, library, lines, llc, llp,
  ltd, motors, museum, palace, partners, pharmacy, plc, research, resort, restaurant, road, school, services,
  software, solutions, square, st, stadium, station, street, systems, tech, technologies, theatre, tower, trattoria,
  university,
]

# Words that mark the following words as a place or a ship, as in `Fort Wayne`.
non_person_prefixes: [
  fort, hotel, lake, las, los, mount, new, port, saint, san, santa, st, usns, uss,
]

# Popular given names that are also frequent as colours, materials or adjectives.
given_names_with_common_meaning: [
  amber, christian, crystal, ginger, hazel, jade, jasmine, olive, pearl, ruby, violet,
]

# Capitalised words that address or refer to the person named next.
greetings: [
  ask, aunt, dear, grandma, grandpa, hello, hey, hi, nurse, patient, tell, thanks, uncle,
]

# Family relations, as in `my daughter Hope`.
relative_patterns: [
  wife, husband, son, daughter, mother, father, mom, mum, dad, brother, sister, cousin, aunt, uncle, 'fianc[ée]e?',
  girlfriend, boyfriend, niece, nephew, spouse, 'grand(?:ma|pa|mother|father|son|daughter)',
]

# Words whose presence identifies a text as English.
english_function_words: [
  an, and, for, hi, i, in, is, it, me, my, of, 'on', the, to, was, with, you,
]

# Frequent words of Galician, Afrikaans and Albanian, which have no language profile.
unprofiled_function_words: [
  algunha, coa, coas, dunha, ningunha, nunha, tamén, unha, xa,
  hierdie, hulle, nie, slegs, vir, watter,
  dhe, duhet, është, një, nuk, nëse, për,
]

# Endings that make a Chinese name that of a language, a people, a place or a ship, as in `孟加拉语`.
chinese_non_person_suffix_patterns: [
  '亚?[语語](?![气氣调調重音])', 族, '[号號](?![码碼召称稱])', 字母, 王朝, 帝国, 帝國, '[市县縣镇鎮州](?![长長场場定])',
]

# Suffixes and self-introductions that follow only a personal name.
japanese_familiar_suffixes: [
  くん, ちゃん, といいます, と申し, と言います,
]

# Words that take an honorific but are not personal names.
japanese_non_names: [
  一, 中国, 京都, 仕, 同, 大阪, 奥, 客, 日本, 東京, 王, 皆, 神, 米, 英, 赤,
]

# Surnames that, alone in source code or a log, are mostly those of software.
software_names: [darwin, hudson, jackson]
