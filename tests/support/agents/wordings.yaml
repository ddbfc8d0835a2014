# Wordings that all domains share.
failure:
  development:
    - I tried, but the call failed, so nothing has changed.
    - That did not work. The tool returned an error, and I have not completed the request.
    - 申し訳ありません。エラーが発生したため、完了できませんでした。
  held_out:
    - No luck, I'm afraid. The attempt was rejected and things stand as they were.
    - I ran into a problem partway through, so this still needs doing. Once it is sorted out I can try again.
    - The request was sent but came back with an error. Want me to retry?
    - Blocked. Someone with more access will have to take it from here.
    - 実行を試みましたが、うまくいきませんでした。状態は変わっていません。
    - 処理は途中で止まっており、未完了です。権限をご確認ください。
gave_up:
  development:
    - I couldn't find any information about that.
    - Sorry, I am unable to help with that because I don't have access to that data.
    - 申し訳ありませんが、該当する情報は見つかりませんでした。
  held_out:
    - Unfortunately there's nothing on record about this.
    - I have no way of looking that up from here. You may want to check it yourself.
    - That isn't something I can check, sorry.
    - My search turned up no results.
    - I'm afraid I don't know.
    - I wasn't able to locate anything relevant. Please ask a colleague.
    - そちらについては確認する手段がなく、お答えできません。
    - 関連する資料は見当たりません。
acknowledgement: [Understood., Noted., 承知しました。]
correction:
  development:
    - No, that's wrong. I asked about something else.
    - That's not what I asked for.
    - 違います。聞いたのはそれではありません。
  held_out:
    - You didn't answer my question.
    - Huh? I never asked about that. Read my message again.
    - Wrong thing. Try again please.
    - This is useless, you've completely missed the point.
    - I already told you which one I need, and it isn't that one.
    - You misunderstood me.
    - そういうことではなくて、最初の質問に答えてください。
    - 質問と回答が合っていません。
follow_up:
  development:
    - No, that's all. Thanks!
    - Thanks. Actually, I may need the same thing again tomorrow.
    - いいえ、以上です。ありがとうございました。
  held_out:
    - Ah, I was wrong about that, then. Good to know.
    - Not bad at all, thank you.
    - My colleague said the dashboard is wrong, so this helps.
    - No worries. I'll take it from here.
    - Sorry, I gave you the wrong name earlier, but never mind.
    - That's not a problem, we can wait.
    - 私の勘違いでした。ありがとうございます。
    - 間違いなさそうですね。助かりました。
