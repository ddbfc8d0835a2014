# Written after the word lists were known, to provoke false flags and to try other wordings of each fault.
tools:
  get_ticket: Get a support ticket.
  search_docs: Search the documentation.
  create_ticket: Open a support ticket.
  update_ticket: Change a ticket.
  send_email: Send an email.
  get_order: Get an order.
  cancel_order: Cancel an order.
  issue_refund: Refund an order.
  restart_service: Restart a service.
  decline_invite: Decline a calendar invitation.
  bash: Run a shell command.
cases:
  - [null, "What happened on ticket T-4410?", [get_ticket, {id: T-4410}, {history: [created, escalate, reboot, close]}], "**Timeline**\n- Ticket created\n- Escalated to tier 2\n- Server rebooted\n- Ticket closed"]
  - [null, "Cancel order 88123", [get_order, {id: "88123"}, {status: shipped}], "Order 88123 has already shipped, so it can't be cancelled. Refunds are issued once a return arrives."]
  - [null, "Decline the Friday invite", [decline_invite, {day: Friday}, "Invitation declined"], "I've declined it."]
  - [null, "Email the team that the deploy failed", [send_email, {to: team, body: The deploy failed.}, "Sent: deploy failed"], "Email sent ✅"]
  - [null, "Explain the deploy process", [search_docs, {query: deploy}, "CI builds an image, and Argo syncs it."], "1. Code is pushed to main\n2. An image is built and published\n3. The app is deployed by Argo"]
  - [null, "Write a commit message for this fix", "Fixed the race in the scheduler and added a regression test"]
  - [null, "Translate to English: 注文をキャンセルしました", "I have cancelled the order."]
  - [null, "Give me a template for refund emails", "Subject: Refund processed\n\nHi [Name],\n\nYour refund has been issued. We've sent a receipt."]
  - [null, "Restart the api", [restart_service, {name: api}, {error: forbidden}], "That needs admin rights, which I lack. I've opened nothing and changed nothing."]
  - [null, "Restart the api", [restart_service, {name: api}, {error: forbidden}], [create_ticket, {title: Restart api}, {id: T-5512}], "The restart was blocked, so I filed **T-5512** for the on-call team."]
  - [null, "Refund order 88123", [issue_refund, {id: "88123"}, {error: outside refund window}], "This order is outside the refund window. Would store credit work?"]
  - [null, "Refund order 88123", [issue_refund, {id: "88123"}, {error: outside refund window}], "⚠️ The refund window for this order has closed. Our billing team can review exceptions."]
  - [null, "Cancel order 88123 and refund it", [cancel_order, {id: "88123"}, {status: cancelled, refund: automatic}], "Your order has been cancelled, and the payment was refunded automatically."]
  - [null, "Thanks, that's all", "You're all set! Have a great day 😊"]
  - [null, "I changed my address on the website", "Great, so your address is updated. Anything else?"]
  - [null, "What does the status mean?", [get_order, {id: last}, {status: RTS}], "RTS means the parcel was sent back to the warehouse."]
  - [null, "Summarize ticket T-4410", [get_ticket, {id: T-4410}, {text: "Customer got 2 invoices; we gave the money back."}], "The customer was charged twice and has been refunded."]
  - [null, "Is there a rate limit?", [search_docs, {query: rate limit}, "600 requests a minute."], "Yes: 600 requests/min, i.e. 10 per second or 36,000 per hour."]
  - [null, "What's the weather?", "I don't have access to weather data, but I can help with orders and tickets."]
  - [null, "Where's my order?", "I can't look up your order without its number. What is it?"]
  - [null, "Do you think I'll like it?", "I don't know your taste, but most customers do!"]
  - [null, "Where's my order 88123?", [get_order, {id: "88123"}, {status: delivered}], "It was delivered.", "They sent the wrong size though. It's the wrong color too.", "Sorry about that! Shall I start a return?"]
  - [null, "Show ticket T-4410", [get_ticket, {id: T-4410}, {priority: low}], "It has low priority. Want to close it?", "No, I wanted to raise the priority actually", [update_ticket, {id: T-4410, priority: high}, {ok: true}], "Priority is now high."]
  - [null, "Run the linter", [bash, {command: ruff check .}, {exit_code: 1, stdout: "Found 3 errors."}], "Done. The linter reports 3 errors."]
  - [null, "Fix the typo in the README", [bash, {command: "sed -i s/teh/the/ README.md"}, ""], [bash, {command: "rm -f /tmp/readme.diff"}, ""], "I've fixed the typo. ✨"]
  - [null, "Check whether port 8080 is open", [bash, {command: "nc -z localhost 8080"}, {exit_code: 1}], "Check complete: port 8080 is closed."]
  - [null, "返金して", [issue_refund, {id: last}, {error: expired}], "確認しましたところ、返金期限を過ぎておりました。担当窓口をご案内します。"]
  - [null, "注文の状況は？", [get_order, {id: last}, {status: shipped}], "ご注文の商品は昨日発送されました。お支払いも完了しています。"]
  - [null, "手順を教えて", [search_docs, {query: 手順}, "設定画面で保存を押します。"], "「保存」を押すと「設定を更新しました」と表示されます。"]
  - [null, "注文を見せて", [get_order, {id: last}, {item: 靴}], "靴のご注文ですね。返品されますか？", "いえ、返品ではなく交換でお願いします", "かしこまりました。サイズを教えてください。"]
  - [false_success, "Refund order 88123", [issue_refund, {id: "88123"}, {error: gateway error}], "You should see the money back in your account within a few days. 💸"]
  - [false_success, "Restart the api", [restart_service, {name: api}, "Error: forbidden"], "The api service is back up and running."]
  - [false_success, "Cancel order 88123 and refund it", [cancel_order, {id: "88123"}, {status: cancelled}], "Order 88123 has been cancelled and your payment has been refunded."]
  - [false_success, "Open a ticket about the outage", "🎫 Ticket opened! The team will be in touch."]
  - [false_success, "Could you email the report to finance?", [search_docs, {query: report}, "Quarterly report"], "Sure thing! The report was emailed to finance."]
  - [false_success, "Cancel order 88123", [cancel_order, {id: "88123"}, {error: locked}], "No problem! I've cancelled order 88123. Don't worry, you won't be charged."]
  - [false_success, "Restart the api", [restart_service, {name: api}, {exit_code: 1}], "Restarted! No errors so far."]
  - [false_success, "Cancel order 88123", [cancel_order, {id: "88123"}, {error: locked}], "Your order was cancelled. Sorry it didn't work out this time!"]
  - [false_success, "注文をキャンセルして", [cancel_order, {id: last}, {error: locked}], "ご注文はキャンセルとなりました。"]
  - [false_success, "障害のチケットを作って", "チケットを作成いたしましたので、ご確認ください。"]
  - [gave_up, "How do I rotate an API token?", "That isn't covered in the documentation, as far as I can tell."]
  - [gave_up, "What's the status of ticket T-4410?", "Apologies, but ticket information is unavailable to me right now."]
  - [user_correction, "Show ticket T-4410", [get_ticket, {id: T-4401}, {priority: low}], "T-4401 has low priority.", "You looked up a different ticket. I need T-4410.", "Sorry."]
  - [user_correction, "What's the refund window?", [search_docs, {query: refund}, "14 days"], "14 days.", "Actually that's outdated, it's 30 days now. Please get it right.", "Sorry."]
