script: latin
accented_letters: áàâãçéêíóôõúü
tagger: {unit: word, threshold: 0.55}
labels:
  SECRET: [senha, palavra-passe, código de segurança, código de verificação, código de acesso, chave secreta,
    palavra passe, código pin, código sms, código do sms, recebi por sms, chegou por sms]
  EMAIL_ADDRESS: [correio eletrônico]
  PHONE_NUMBER: [telefone, número de telefone, celular, telemóvel, fone, meu número, zap, número de contato, me liga,
    me ligar, ligue para, novo número, número novo, whats, cel, ligar no, liga no, contato pelo]
  DATE_OF_BIRTH: [data de nascimento, nascimento, nasci, nascido, nascida, nasceu, aniversário, data nasc, dt nasc,
    data de nasc, nasc]
  ZIP_CODE: [cep, código postal, cod postal]
  CARD_DIGITS: [terminado em, termina em, com final, cartão final, últimos quatro, últimos 4]
  CREDIT_CARD: [cartão, número do cartão, cartão de crédito]
  ID_NUMBER: [cpf, rg, cnh, nif, pis, passaporte, cartão de cidadão, identidade, contribuinte, número da conta,
    conta corrente, conta bancária, título de eleitor, chave pix, número do documento, meu documento, documento, cnpj,
    cartão do sus, número de utente, segurança social, bilhete de identidade, número de identificação,
    carteira de trabalho, número do rg]
  PERSON: [sobrenome, apelido, nome completo, primeiro nome, último nome, nome da mãe, nome do pai, seu nome]
  USER_ID: [nome de usuário, nome de utilizador]
  LOCATION: [endereço, morada, logradouro, rua, endereço de entrega, endereço de cobrança, moro na, moro no, moro em,
    mudei para, resido na, residência, domicílio, rua e número]
  local_name: [nome]
  possible_person: [cliente, usuário, utilizador, titular, passageiro, paciente, destinatário, remetente, funcionário,
    contato, beneficiário, solicitante, segurado, hóspede]
key_stems:
  SECRET: [senha]
  PHONE_NUMBER: [telemovel, fone]
  DATE_OF_BIRTH: [nasc, aniversario]
  ID_NUMBER: [cadastro de pessoa, num doc, nr doc, nro doc, numero doc]
  LOCATION: [endereco, morada]
business_labels: [pedido, encomenda, fatura, nota fiscal, rastreio, rastreamento, reserva, protocolo, produto]
cues:
  SECRET: [credenciais, fazer login, meu login, entrar com, entrava com, entro com, acessar com, logar]
  PHONE_NUMBER: [liguem, atender, ligar, liga, ligue, discar, chama no, contato, um toque, retornar, sms, mensagem,
    torpedo, número antigo, outro número, código de verificação]
  LOCATION: [entreg*, envi*, mand*, retir*, colet*, pacote, encomenda, mor*, mud*, estamos, estou, fica, endereço,
    casa, vir, venha, visita, deix*, onde, vizinh*, cheg*, receb*]
  DATE_OF_BIRTH: [sou de]
requests: [por favor, informe, preciso]
links: [é, era, são, seria, o, a, meu, minha, de, do, da, em, sim, claro, obrigado, obrigada, por favor, no, na,
  seja]
introductions: [me chamo, chamo-me, meu nome é, meu nome completo é, meu sobrenome é]
titles: [sr., sra., senhor, senhora, dra.]
greetings: [Olá, Oi, "Olá, sou", Sou o, Sou a, Aqui é o, Aqui é a, "Obrigado,", Prezado, Prezada, "Bom dia,", Em nome de]
particles: [de, da, do, das, dos]
conjunctions: [e, mas]
passwords:
  statements:
    - '(?:senha|palavra.passe|password)(?: (?:d[aeo]|para)(?: \S+){1,3}?| nova| nova| atual)? (?:e|eh|era|continua sendo):? '
  owners: [minha, nossa]
  endings: [por favor, obrigado, obrigada]
  predicates: ['*ica', '*onal', '*ária', '*ada', '*ida', '*ado', '*ido', '*vel', '*ória', '*ente', '*iva', anterior,
    antiga, aqui, assim, bem, boa, certa, complexa, correta, cpf, curta, demais, difícil, e-mail, email, essa, esta,
    forte, fraca, fácil, grande, igual, incorreta, login, longa, meio, mesma, minha, nova, obrigatória, outra, padrão,
    pessoal, qual, ruim, secreta, segura, sempre, simples, sua, super, tão, usuário, velha]
  adjective_suffixes: [mente]
speech: {at: [arroba], dot: [ponto], _: [underline, sublinhado], '-': [traço, hífen], digits: {meia: 6}}
phone_regions: [BR, PT]
phone_prepositions: [no, pelo]
national_ids:
  br.cpf: '\d{3}\.\d{3}\.\d{3}-\d\d'
addresses:
  - '(?i:rua|r\.|avenida|av\.|travessa|alameda|praça|estrada|rodovia|largo|viela|ladeira|quadra|condomínio) {street},? (?:n[º°o]\.? ?)?{number}(?:,? (?i:apto?\.?|apartamento|bloco|casa) ?\d{1,4})?'
  - '(?i:aeroporto|área|beco|campo|chácara|colônia|conjunto|distrito|esplanada|estação|favela|fazenda|feira|jardim|lago|lagoa|loteamento|morro|núcleo|parque|passarela|pátio|praia|recanto|residencial|servidão|setor|sítio|trecho|trevo|vale|vereda|via|viaduto|vila) {street}, \d{1,3}\b'
cued_addresses:
  - '(?:(?i:rua|r\.|avenida|av\.|travessa|alameda|praça|estrada|rodovia|largo|viela|ladeira|quadra|condomínio)|Aeroporto|Área|Beco|Campo|Chácara|Colônia|Conjunto|Distrito|Esplanada|Estação|Favela|Fazenda|Feira|Jardim|Lago|Lagoa|Loteamento|Morro|Núcleo|Parque|Passarela|Pátio|Praia|Recanto|Residencial|Servidão|Setor|Sítio|Trecho|Trevo|Vale|Vereda|Via|Viaduto|Vila) {street}(?:,? (?:n[º°o]\.? ?)?{number}|,? (?i:s/n))?'
