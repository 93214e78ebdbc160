"""From distinct messages to templates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from netsecgame.detectors.logs.parsing.drain import Drain, common_words
from netsecgame.detectors.logs.parsing.options import ParserOptions
from netsecgame.detectors.logs.parsing.phrases import Phrase
from netsecgame.detectors.logs.parsing.wording import split_by_wording, without_values


def find_patterns(phrases: Sequence[Phrase], options: ParserOptions) -> list[Phrase]:
    """For each phrase, what its group has in common."""
    if options.plain:
        drain = Drain(options.depth, options.similarity, values_agree=False)
        groups = list(map(drain.add, phrases))
        return list(map(drain.templates().__getitem__, groups))
    # Drain's groups depend on the order of lines. A round over its templates joins the strays.
    return _refined(_refined(phrases, options), options)


def _refined(phrases: Sequence[Phrase], options: ParserOptions) -> list[Phrase]:
    template_of: dict[Phrase, Phrase] = {}
    for group in _rough_groups(dict.fromkeys(phrases), options):
        for part in split_by_wording(group):
            template = Phrase(part[0].gaps, common_words(phrase.words for phrase in part))
            template_of.update(dict.fromkeys(part, template))
    return [template_of[phrase] for phrase in phrases]


def _rough_groups(phrases: Iterable[Phrase], options: ParserOptions) -> Iterable[list[Phrase]]:
    add = cache(Drain(options.depth, options.similarity, values_agree=True).add)
    groups = defaultdict(list)
    for phrase in phrases:
        groups[add(without_values(phrase))].append(phrase)
    return groups.values()
