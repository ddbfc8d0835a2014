script: latin
accented_letters: áéíóúüñ
tagger: {unit: word, threshold: 0.2}
labels:
  SECRET: [contraseña, clave, clave de acceso, clave secreta, código de seguridad, código de verificación,
    código pin, nip, la pass, mi pass, contrasenia, código sms, código del sms, código de confirmación por sms,
    llegó el código, código que me llegó]
  EMAIL_ADDRESS: [correo, correo electrónico]
  PHONE_NUMBER: [teléfono, número de teléfono, móvil, celular, tfno, llámame, llamarme, mi número,
    número de contacto, llamar al, llámenme, nuevo número, número nuevo, cel, telf, tlf, llámame al,
    teléfonos]
  DATE_OF_BIRTH: [fecha de nacimiento, nacimiento, nací, nacido, nacida, nació, cumpleaños, fecha nac, cumplo años,
    f. nac, fecha de nac]
  ZIP_CODE: [código postal, c.p., cod postal, cód. postal, mi cp, el cp, zona postal]
  CARD_DIGITS: [termina en, terminada en, acaba en, acabada en, últimos cuatro, últimos 4]
  CREDIT_CARD: [tarjeta, número de tarjeta, tarjeta de crédito]
  ID_NUMBER: [dni, nie, nif, curp, mi rfc, su rfc, rut, cuit, cuil, cédula, pasaporte, documento de identidad,
    número de documento, seguridad social, seguro social, nss, número de cuenta, cuenta bancaria, clabe, cbu,
    licencia de conducir, carnet de conducir, carné de identidad, número de identificación, número de identidad,
    mi documento, identificación, carnet, mi ine, número de afiliación]
  PERSON: [apellido, apellidos, apellido paterno, apellido materno, nombre completo, nombre y apellidos, primer nombre,
    nombre de pila, su nombre, tu nombre, cómo se llama usted, cómo te llamas]
  USER_ID: [nombre de usuario]
  LOCATION: [dirección, domicilio, calle, dirección de envío, dirección de entrega, dirección de facturación, vivo en,
    me mudé a, resido en, residencia, calle y número]
  local_name: [nombre, nombres]
  possible_person: [cliente, usuario, titular, pasajero, paciente, destinatario, remitente, empleado, contacto,
    comprador, beneficiario, solicitante, asegurado, huésped]
  possible_postcode: [cp]
key_stems:
  SECRET: [contrase]
  PHONE_NUMBER: [telef, movil, celular]
  DATE_OF_BIRTH: [nacim, cumplea]
  ID_NUMBER: [identidad, cedula, pasaporte]
  LOCATION: [domicil, direccion]
business_labels: [pedido, factura, seguimiento, reserva, referencia, producto, artículo, envío, orden]
cues:
  SECRET: [credenciales, iniciar sesión, inicio de sesión, entrar con, entraba con, entro con, acceder con,
    ingresar con]
  PHONE_NUMBER: [llamen, llamar, llame, marcar, marque, contactar, contesto, localizar, mensaje al, sms, escríbanme,
    escríbeme, número antiguo, número viejo, otro número, código de verificación]
  ZIP_CODE: [postal]
  LOCATION: [entreg*, envi*, mand*, repart*, recog*, paquete, pedido a, viv*, mud*, estamos en, estoy en, dirección,
    domicilio, casa, venir, visita, técnico, dej*, lleg*, recib*, traslad*, mensajero, vecin*]
  DATE_OF_BIRTH: [soy del, cumple]
requests: [por favor, indique, dígame, dime, necesito]
links: [es, era, son, sería, el, la, mi, de, del, sí, claro, vale, gracias, por favor, sigue siendo, debería ser]
introductions: [me llamo, mi nombre es, mi nombre completo es, mi apellido es, me apellido]
titles: [sr., sra., srta., señor, señora, señorita, doña, dra.]
greetings: [Hola, "Hola, soy", Soy, "Gracias,", Estimado, Estimada, "Buenos días,", "Saludos,", A nombre de, Le habla]
particles: [de, del, la, las, los]
conjunctions: [y, pero, aunque]
passwords:
  statements:
    - '(?:contrasena|password|mi clave|mi pass)(?: (?:de|del|para)(?: \S+){1,3}?| nueva| actual)? (?:es|era|sigue siendo):? '
  owners: [mi, nuestra]
  endings: [por favor, gracias]
  predicates: ['*ica', '*onal', '*aria', '*ada', '*ida', '*ado', '*ido', '*able', '*ible', '*oria', '*ente', '*iva',
    anterior, antigua, aquí, así, bastante, bien, buena, compleja, correcta, corta, cuál, demasiado, difícil, distinta,
    débil, errónea, esa, esta, fuerte, fácil, igual, incorrecta, insegura, larga, mal, mala, misma, mía, nueva, nula,
    otra, personal, secreta, segura, siempre, simple, suya, súper, tan, temporal, tuya, vieja, única]
  adjective_suffixes: [mente]
speech: {at: [arroba], dot: [punto], _: [guion bajo], '-': [guion]}
phone_regions: [ES, MX, AR, CO, CL, PE]
phone_prepositions: [al]
national_ids:
  es.dni: '\d{8}-?[A-Z]'
  es.nie: '[XYZ]-?\d{7}-?[A-Z]'
  mx.curp: '[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d'
  mx.rfc: '[A-Z]{4}\d\d[01]\d[0-3]\d[A-Z\d]{3}'
  cl.rut: '\d\d?\.\d{3}\.\d{3}-[\dkK]'
  ar.cuit: '2\d-\d{8}-\d'
addresses:
  - '(?i:calle|c/|avenida|avda\.|av\.|paseo|plaza|camino|carrera|carretera|ronda|glorieta|pasaje|callejón|cuesta|rambla|alameda|urbanización|calzada|privada|cerrada|pasadizo|acceso|cañada|vial|travesía|c\.|corredor|peatonal|circunvalación|prolongación|andador|retorno|circuito|boulevard|bulevar|periférico|diagonal|viaducto|ampliación|continuación|eje|jirón|transversal) {street},? (?:n[º°o]\.? ?|#)?{number}(?: ?[#-] ?{number})?(?:,? \d\d?\.?[ºª°] ?[A-Z]?\b| \d{3}\b)?(?: ?,? (?i:interior|int\.|edif\.|depto\.|dpto\.) ?\d{1,4}){0,2}'
cued_addresses:
  - '(?i:calle|c/|avenida|avda\.|paseo|plaza|camino|carretera) {street}(?:,? (?i:s/n))?'
