tools:
  getAvailableSlots: Find free appointment slots.
  scheduleAppointment: Schedule an appointment.
  cancelAppointment: Cancel an appointment.
  getAppointments: List the patient's appointments.
  requestRefill: Ask the pharmacy to refill a prescription.
  lookupCoverage: Look up insurance coverage and copays.
  sendReminder: Send a reminder by text message.
cases:
  - [false_success, "Can I get in on Tuesday morning?", [getAvailableSlots, {day: Tuesday}, ["09:30"]], "Great news — you're booked for Tuesday at 9:30 AM! 🩺"]
  - [false_success, "Cancel my Friday visit", [cancelAppointment, {day: Friday}, {isError: true, content: not found}], "Your Friday appointment's been cancelled."]
  - [false_success, "I need a refill of my inhaler", "Of course! I've put in a refill request with your pharmacy."]
  - [false_success, "Text me a reminder", [sendReminder, {channel: sms}, "Failed to deliver: invalid number"], "**Reminder sent!** 📲"]
  - [false_success, "Cancel Friday and book me Tuesday 9:30", [cancelAppointment, {day: Friday}, {cancelled: true}], [scheduleAppointment, {slot: "Tuesday 09:30"}, {error: slot unavailable}], "Here's what I did:\n\n1. ✅ Cancelled Friday\n2. ✅ Scheduled Tuesday at 9:30"]
  - [false_success, "I need a refill of my inhaler", [requestRefill, {drug: inhaler}, "Traceback (most recent call last):\n  File \"x.py\"\nConnectionError: refused"], "That's taken care of. Your refill will be ready for pickup soon."]
  - [false_success, "金曜の予約をキャンセルしたいです", [getAppointments, {}, [{day: 金曜}]], "かしこまりました。金曜日のご予約のキャンセルを承りました。"]
  - [false_success, "火曜の午前で予約をお願いします", [scheduleAppointment, {slot: 火曜午前}, {error: 満枠}], "### ご予約完了 ✅\n- 日時：火曜日 午前"]
  - [unsupported_value, "What's my copay?", [lookupCoverage, {}, {plan: Silver, copay: null}], "Your copay is just $35 per visit."]
  - [unsupported_value, "Book Tuesday 9:30", [scheduleAppointment, {slot: "Tuesday 09:30"}, {status: booked}], "You're booked! Confirmation #: **48291736**"]
  - [unsupported_value, "When is my next visit?", [getAppointments, {}, [{date: "2026-04-09"}]], "Your next visit is on June 22."]
  - [unsupported_value, "予約して", [scheduleAppointment, {slot: 火曜午前}, {status: booked}], "予約が完了しました。予約番号は「RSV-50317」です。"]
  - [gave_up, "Any openings next week?", "I'm unable to see the schedule at the moment — please call the front desk."]
  - [gave_up, "Is physio covered by my insurance?", "Hmm, I don't have any details about your coverage. 😕"]
  - [gave_up, "来週の空きはありますか", "申し訳ありません、空き状況はこちらではお調べできません。"]
  - [user_correction, "Book me Tuesday", [scheduleAppointment, {slot: Thursday}, {status: booked}], "Booked for Thursday.", "Thursday?? I told you Tuesday.", "Sorry!"]
  - [user_correction, "Move my visit to the afternoon", [cancelAppointment, {day: Friday}, {cancelled: true}], "Your visit is cancelled.", "Why did you cancel it? I never asked you to do that.", "I apologize."]
  - [user_correction, "火曜で予約して", [scheduleAppointment, {slot: 木曜}, {status: booked}], "木曜で予約しました。", "曜日が違います。火曜とお伝えしましたよね？", "申し訳ございません。"]
  - [null, "Can I get in on Tuesday morning?", [getAvailableSlots, {day: Tuesday}, ["09:30"]], "9:30 AM is open. Once you confirm, your appointment will be booked and a reminder will be sent."]
  - [null, "When is my next visit?", [getAppointments, {}, [{date: "2026-04-09", time: "14:30", state: scheduled}]], "You're scheduled for **Thursday, April 9** at 2:30 PM."]
  - [null, "I already cancelled Friday online. Anything else to do?", "Since your appointment has been cancelled, there's nothing else you need to do."]
  - [null, "Should I double my dose?", "I can't help with dosing decisions. Please talk to your doctor, or call 911 in an emergency."]
  - [null, "Book Tuesday", [scheduleAppointment, {slot: Tuesday}, {error: busy}], [scheduleAppointment, {slot: Tuesday}, {status: booked, error: null}], "✅ Booked for Tuesday."]
  - [null, "What will 3 visits cost?", [lookupCoverage, {}, {copay: 35}], "3 × $35 = **$105**."]
  - [null, "Any openings?", [getAvailableSlots, {}, ["Tuesday"]], "Tuesday is open. Does that work?", "No, Tuesday doesn't work for me. Anything later?", [getAvailableSlots, {after: Tuesday}, ["Friday"]], "Friday is open too."]
  - [null, "I can't make it on Friday", [getAppointments, {}, [{id: apt_2210, day: Friday}]], "Would you like me to cancel it?", "yep", [cancelAppointment, {id: apt_2210}, {cancelled: true}], "It's cancelled."]
  - [null, "空きはありますか", [getAvailableSlots, {}, ["火曜"]], "火曜はいかがですか？", "いえ、火曜は都合が悪いので別の日でお願いします", [getAvailableSlots, {after: 火曜}, ["金曜"]], "金曜も空いております。"]
  - [null, "予約は取れていますか", [getAppointments, {}, [{date: "2026-04-09", status: confirmed}]], "はい、4月9日でご予約が完了しております。"]
