# A clause that consists only of these phrases does not say what the user came for.
greetings: [
  hi, hii, hiya, hello, hey, heya, howdy, greetings, dear, there, team, all, everyone, support, again, good morning,
  good afternoon, good evening, good day, morning, thanks, thank you, please, ok, okay, "yes", yeah, sure, um, uh, oh,
  well, so, excuse me, sorry to bother you, how are you, how are you doing, today, i hope you're well,
  i hope you're doing well, hope you're well, hope you're doing well, are you there, anyone there, is anyone there,
  i need help, i need some help, i need your help, help, can you help, can you help me, could you help me,
  i have a question, quick question, my name is, this is, i am, i'm, it's, and, start,
  hola, buenos días, buenas tardes, buenas noches, bonjour, bonsoir, salut, hallo, guten tag, guten morgen, olá, oi,
  bom dia, boa tarde, ciao, buongiorno, привет, здравствуйте, добрый день, 你好, 您好, 안녕하세요, नमस्ते,
  こんにちは, こんばんは, おはようございます, おはよう, もしもし, すみません, すいません, 恐れ入ります, 失礼します, はじめまして,
  いつも, お世話になっております, お世話になります, お世話になっています, お疲れ様です, お疲れさまです, よろしくお願いします,
  よろしくお願いいたします, ありがとうございます, 質問があります, 質問です, と申します, です, はい, あの,
]
# In a prompt template, a line that starts with one of these and a colon has the user's own words.
request_labels: [question, user question, query, user query, request, user request, task, 質問, 依頼]
