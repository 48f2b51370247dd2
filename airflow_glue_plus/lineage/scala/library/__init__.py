"""Models of the libraries that Scala scripts use.

``methods`` finds the model of a value's method, and ``functions`` that of a library's function or constructor. A model
takes the machine, any receiver, and the call's arguments. It returns ``NotImplemented`` for a call that it can't
follow, whose result is then unknown.
"""
