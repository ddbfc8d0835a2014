# Regular expressions for lowercase text. A phrase is negated after a `preceding` word and any number of `fillers`.
preceding: [not, never, cannot, '\w+n''t', unable to, 'no(?! \d)']
fillers: [a, an, any, be, been, able to, to, offer, give, make, provide, promise, guarantee, you, really, yet]

# Japanese negates after the word.
following: ['[はをも]?(?:いた|致)?(?:でき|し|され)(?:ません|かね|ない)']
