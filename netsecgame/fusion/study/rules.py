"""The rules that are compared, in the order of every array and table."""

RULES = {
    "any": "one of its sensors reports",
    "mifd": "it ranks likely",
    "mifd_ties": "it ranks likely or plausible",
    "silence": "it ranks likely when silent sensors count",
    "silence_ties": "it ranks likely or plausible when silent sensors count",
    "refit": "as mifd, with ranks reset to the true orders of magnitude",
    "refit_silence": "as silence, with those ranks",
    "bayes": "its exact posterior under the true probabilities is above 0.5",
}
"""For each, when it flags an attack."""

MAIN_RULES = ("any", "mifd", "silence", "silence_ties", "bayes")
BAYES = list(RULES).index("bayes")
