"""The fallback stage: for segments whose every output has a fault, even under a constraint.

| Fault        | What happens |
| brackets     | The sentence is translated without them, and they are placed as markup is. |
| short        | If it has a stop inside, it is translated as two sentences. |
| missing slot | The slot goes to the end of the output, since nothing of the source may be lost. |
| unusable     | The source is kept. |

An output that is used in spite of a fault is marked, and so gets no confidence.
"""

import regex

from nmt.pipeline.checks import Checker, Fault
from nmt.pipeline.decoding import Decoded, Output, Outputs
from nmt.text.segmenter import Segmenter, SentenceMemory
from nmt.text.segments import Piece, Segment

_FINAL_PUNCTUATION = regex.compile(r"[\p{Sentence_Terminal}\p{Pe}\p{Pf}\"… ]*$", regex.REVERSE)


def fall_back(
    failed: Outputs, checker: Checker, segmenter: Segmenter, memory: SentenceMemory | None
) -> Decoded:
    result = Decoded({}, {})
    for segment, outputs in failed.items():
        faults = [checker.fault(segment, output) for output in outputs]
        least = min(faults, default=Fault.UNUSABLE)
        pieces: list[Piece] = []
        if least >= Fault.BRACKETS:
            pieces = segmenter.without_brackets(segment, memory)
        if least >= Fault.SHORT and not pieces:
            pieces = segmenter.split_at_a_stop(segment, memory)
        if pieces:
            result.replacements[segment] = pieces
        elif least is Fault.UNUSABLE:
            source = checker.decoder.given(segment.ids, segment.source)
            result.outputs[segment] = [source._replace(faulty=True)]
        else:
            best = (x for x, fault in zip(outputs, faults, strict=True) if fault is least)
            result.outputs[segment] = [with_all_slots(output, segment) for output in best]
    return result


def with_all_slots(output: Output, segment: Segment) -> Output:
    """A slot that must keep its order goes before the next such, if there is one."""
    text, following = output.text, None
    for token, slot in reversed(segment.slots.items()):
        if token not in text and slot.ordered and following:
            text = text.replace(following, f"{token} {following}")
        elif token not in text:
            punctuation = _FINAL_PUNCTUATION.search(text)
            at = punctuation.start() if punctuation else len(text)
            text = f"{text[:at]} {token}{text[at:]}"
        following = token if slot.ordered else following
    return output._replace(text=text, faulty=True)
