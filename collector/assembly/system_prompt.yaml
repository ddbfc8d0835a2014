months: [January, February, March, April, May, June, July, August, September, October, November, December,
  Jan, Feb, Mar, Apr, Jun, Jul, Aug, Sept, Sep, Oct, Nov, Dec]
weekdays: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
# A field is one of the owners, optionally followed by one of the names.
field_owners: [current user, user, customer, caller, client, member, account, tenant, session, current, today,
  ユーザー, 顧客, お客様, 現在, 今日, 本日]
field_names: [first name, full name, name, id, email, phone, tier, plan, role, locale, language, country, city, location,
  time zone, timezone, balance, date and time, datetime, date, time, 名前, 氏名, 名, プラン, 日付, 日時, 時刻]
