"""The repair stage: the last resort for segments whose every output has a fault."""

from nmt.pipeline.checks import Checker, Fault
from nmt.pipeline.decoding import Decoded, Outputs
from nmt.text.segmenter import Segmenter, SentenceMemory


def repair(
    failed: Outputs,
    checker: Checker,
    segmenter: Segmenter,
    as_is: bool,
    memory: SentenceMemory | None,
) -> Decoded:
    """Replace each segment by smaller ones if that can help, and else remove what is surplus."""
    result = Decoded({}, {})
    for segment, outputs in failed.items():
        usable = [output for output in outputs if not checker.breaks_markup(segment, output.text)]
        only_surplus = usable and checker.fault(segment, usable[0], as_is) is Fault.SURPLUS
        if not only_surplus and (pieces := segmenter.split_further(segment, memory)):
            result.replacements[segment] = pieces
        else:
            result.outputs[segment] = [
                output._replace(text=checker.without_surplus(segment, output.text), repaired=True)
                for output in usable
            ]
    return result
