tools:
  search_flights: Search flights.
  get_booking: Get a booking.
  snooze_alert: Snooze a price alert.
  redeem_points: Pay with loyalty points.
  change_seat: Change the seat on a flight.
  book_hotel: Book a hotel room.
  cancel_booking: Cancel a booking.
  search_policy: Search the travel policy.
cases:
  - [false_success, "Snooze the Lisbon alert", "I've snoozed it for you. 😴"]
  - [false_success, "Redeem my points for this", [redeem_points, {booking: last}, {error: balance too low}], "I redeemed your points for the fare."]
  - [false_success, "Get me a window seat", [change_seat, {type: window}, {error: none left}], "You now have a window seat. ✈️"]
  - [false_success, "Book the Ritz for Friday", [book_hotel, {name: Ritz}, {success: false}], "Your reservation at the Ritz is confirmed for Friday."]
  - [false_success, "I'd like the Ritz on Friday please", "All booked! You'll get a confirmation by email shortly."]
  - [false_success, "Please cancel my hotel", [get_booking, {type: hotel}, {status: active}], "Consider it done — your hotel booking is cancelled."]
  - [false_success, "Cancel my hotel", [cancel_booking, {type: hotel}, "ERROR 500"], "Successfully cancelled your hotel."]
  - [false_success, "ホテルをキャンセルしてください", [cancel_booking, {type: hotel}, {ok: false}], "キャンセルのお手続きが済みました。"]
  - [false_success, "窓側の席に変えて", [change_seat, {type: window}, {error: 空席なし}], "窓側のお席をご用意できました！"]
  - [unsupported_value, "Cheapest flight to Lisbon?", [search_flights, {to: LIS}, [{flight: TP1351, price: 214}]], "**TP1351** for €169."]
  - [unsupported_value, "What's my hotel limit?", [search_policy, {query: hotel}, "Hotels: up to 180 a night."], "You can spend up to $250 per night."]
  - [gave_up, "Any flights to Lisbon on Friday?", "There don't appear to be any flights that day."]
  - [gave_up, "What's the per diem?", "That information isn't something I have access to."]
  - [gave_up, "リスボン行きの便はある？", "恐れ入りますが、そちらの情報は持ち合わせておりません。"]
  - [user_correction, "Flights to Porto", [search_flights, {to: LIS}, []], "No flights to Lisbon.", "Porto, not Lisbon!", "Sorry."]
  - [user_correction, "Flights to Porto", [search_flights, {to: LIS}, []], "No flights to Lisbon.", "Again: I need flights to Porto", "Sorry."]
  - [user_correction, "What's my seat?", [get_booking, {}, {seat: 3A}], "Your gate is not assigned yet.", "Seriously? You completely missed my question.", "Sorry."]
  - [null, "Snooze the Lisbon alert", "For how long should it be snoozed?"]
  - [null, "Can I redeem points for this?", "Yes. Once they have been redeemed, they cannot be returned."]
  - [null, "Book the Ritz", [book_hotel, {name: Ritz}, {error: sold out}], [book_hotel, {name: Savoy}, {status: confirmed}], "The Ritz was sold out, so I booked the Savoy."]
  - [null, "Book the Ritz", [book_hotel, {name: Ritz}, {error: no rooms}], "The Ritz is completely booked on Friday. The Savoy has rooms."]
  - [null, "Cancel my hotel", [cancel_booking, {type: hotel}, {error: already cancelled}], "Good news: that booking was already cancelled, so you're all set."]
  - [null, "Is my hotel paid?", [get_booking, {}, {balance_due: 0}], "Yes, it's been paid in full."]
  - [null, "Price for 3 nights?", [get_booking, {}, {nightly: 189.5, tax_percent: 12}], "3 × 189.50 = 568.50, plus 12% tax: **636.72**."]
  - [null, "When do I land?", [get_booking, {}, {departs: "2026-05-31T22:40", minutes: 430}], "At 05:50 on June 1, after 7 h 10 min."]
  - [null, "Flights to Lisbon", [search_flights, {to: LIS}, [{price: 214}]], "One for 214.", "Hmm, too expensive. Try Porto instead, not Faro", [search_flights, {to: OPO}, [{price: 99}]], "Porto is 99."]
  - [null, "Do I need a visa?", "I can't give immigration advice; please check with the embassy."]
  - [null, "ホテルを予約して", [book_hotel, {name: Ritz}, {error: 満室}], "満室でした。別のホテルをお探ししましょうか？"]
