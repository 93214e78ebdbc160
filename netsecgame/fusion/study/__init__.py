"""How accurate is the kappa ranking on made-up sensors whose true probabilities are known?"""
