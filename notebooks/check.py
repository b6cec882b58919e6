# Run this cell once. It defines `check`, which tests your answers.
import traceback

HINTS = {  # words in an error message, and the usual cause
    "is not defined": "Check the spelling, and run all the cells above.",
    "None": "Does your function end with `return`?",
    "Generator' object has no": "`rng` is from NumPy. Use rng.integers(n) or rng.random().",
    "'tuple' object": "A tuple cannot be changed. Change a list instead: list(genome).",
    "'list' object has no": "This is a list. Take its items one by one, with `for`.",
    "a trial from ask()": "ask() gives a list. Take its trials one by one, with `for`.",
    "'Trial' object": "This is a trial. Use trial.genome, trial.params or trial.error.",
    "'dict' and": 'This is a dict. Take one value from it, such as result["error"].',
    "'float' object cannot be": "A whole number is needed. Divide with // instead of /.",
    "indices must be": "A whole number is needed. Divide with // instead of /.",
}


def check(test):
    """Run a test. Print "Correct.", or a hint instead of a long error message."""
    try:
        test()
    except AssertionError as hint:
        print("Not yet:", hint)
    except Exception as error:
        steps = traceback.walk_tb(error.__traceback__)
        in_notebook = [(frame, line) for frame, line in steps if frame.f_globals is globals()]
        print(f"Not yet: {type(error).__name__}: {error}")
        print("In this line:", traceback.StackSummary.extract(in_notebook)[-1].line)
        for words, hint in HINTS.items():
            if words in str(error):
                print("Hint:", hint)
    else:
        print("Correct.")
