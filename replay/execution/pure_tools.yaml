# A calculator's name has one of these words.
calculator_words: [arithmetic, calc, calculate, calculation, calculator, math]

# Its only argument has one of these names, unless the tool's name has no other word.
expression_arguments: [equation, expr, expression, formula]

# The names of tools in which an agent notes its reasoning, without separators.
scratchpad_names: [reflect, scratchpad, sequentialthinking, think, thinking, thinktool]
