"""Python's operators, built-ins and standard library, as kernels have them.

A function here takes the translator and symbolic values, and emits code. Where Python is certain
to raise, it calls `t.throw`. Where only the interpreter can tell, it calls `t.give_up`. What it
cannot do for any row is `Unsupported`.
"""
