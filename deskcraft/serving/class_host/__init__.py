"""The program that runs a lab's class, under the lab's own interpreter.

It needs only the standard library of Python 3.8, and is never imported by Deskcraft. Requests
come on standard input and replies go to standard output, as lines of JSON.
"""
