# A tool with one of these nouns in its name returns customer records.
customer_nouns: [account, booking, client, customer, member, order, patient, reservation, user]

# One of these nouns followed by `id` or `email` is a key that names the owner of a record.
owner_nouns: [user, customer, client, member, patient, owner]
