"""Three networks: over the steps of a song, over its candidate segments, and over the segments chosen."""

from analysis.engine.streams import FRAMES_PER_STEP
from analysis.layers import Layers, Tensor

FUNCTION_NAMES = ("intro", "verse", "chorus", "bridge", "inst", "outro", "silence")
#: Kinds of boundary. A phrase is POP909's, of four to eight bars; a line is Billboard's, usually of four.
SECTION, PHRASE, LINE = range(3)
#: The decoding has a row for each kind, and two more for the sections of audio: with a voice, and without one.
SUNG_SECTION, PLAYED_SECTION = 3, 4
TASKS = range(5)

_WIDTH, _LINK_WIDTH, _HEADS, _EMBEDDING = 64, 24, 2, 16
_SEGMENT_WIDTH, _PAIR_WIDTH = 48, 24
_DILATIONS = ((1, 2, 4), (1, 3, 9, 27), (2, 6, 18, 54), (1, 4))


def step_network(net: Layers, nodes: Tensor, targets: Tensor, links: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Boundary logits (frames × kinds), function logits (steps × functions), and an embedding of each step.

    Dilated convolutions alternate with attention along the links, so that repeats come to share their cuts.
    """
    links = net.relu(net.linear("links.1", net.relu(net.linear("links.0", links, 32)), _LINK_WIDTH))
    x = net.linear("nodes", net.join([nodes, net.largest(links, 1), links.mean(1)]), _WIDTH)
    attention = net.linear("attention", links, _HEADS * (len(_DILATIONS) - 1))
    for stage, dilations in enumerate(_DILATIONS):
        if stage:
            x = x + _from_repeats(net, f"repeats.{stage}", x, targets, attention[..., (stage - 1) * _HEADS :])
        for dilation in dilations:
            x = x + net.neighbours(f"neighbours.{stage}.{dilation}", x, dilation)
    x = net.norm(x)
    boundaries = net.linear("out.boundaries", x, FRAMES_PER_STEP * 3).reshape(-1, 3) - 4
    return boundaries, net.linear("out.functions", x, len(FUNCTION_NAMES)), net.linear("out.embedding", x, _EMBEDDING)


def _from_repeats(net: Layers, name: str, x: Tensor, targets: Tensor, attention: Tensor) -> Tensor:
    x = net.norm(x)
    heard = [net.gather(x, targets, net.softmax(attention[..., head])) for head in range(_HEADS)]
    mixed = net.relu(net.linear(name, net.join([x, *heard]), _WIDTH) + net.linear(f"{name}.song", x.mean(0), _WIDTH))
    return net.dropout(net.linear(f"{name}.back", mixed, _WIDTH))


def span_network(net: Layers, spans: Tensor) -> Tensor:
    """How much more or less likely each candidate segment is than its two ends suggest."""
    return net.linear("out.span", net.dropout(net.relu(net.linear("spans", spans, 48))), 1)[..., 0]


def segment_network(net: Layers, segments: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
    """Function logits (segments × functions), and the logit that two segments share a letter (segments × segments)."""
    x = net.linear("segments", segments, _SEGMENT_WIDTH)
    pairs = net.linear("pairs.1", net.relu(net.linear("pairs.0", pairs, _SEGMENT_WIDTH)), _PAIR_WIDTH)
    for stage in range(3):
        x = x + _from_segments(net, f"segments.{stage}", net.norm(x), net.norm(pairs))
        pairs = pairs + _from_triangles(net, f"triangles.{stage}", net.norm(x), net.norm(pairs))
    same = net.linear("out.same", pairs, 1)[..., 0]
    return net.linear("out.functions", net.norm(x), len(FUNCTION_NAMES)), same + same.T


def _from_segments(net: Layers, name: str, x: Tensor, pairs: Tensor) -> Tensor:
    """What a segment learns from the one before, the one after, and those like it."""
    padded, attention = net.pad(x, 1), net.linear(f"{name}.attention", pairs, _HEADS)
    heard = [net.softmax(attention[..., head]) @ x for head in range(_HEADS)]
    mixed = net.linear(name, net.join([padded[:-2], x, padded[2:], *heard, pairs.mean(1)]), _SEGMENT_WIDTH)
    return net.dropout(net.linear(f"{name}.back", net.relu(mixed), _SEGMENT_WIDTH))


def _from_triangles(net: Layers, name: str, x: Tensor, pairs: Tensor) -> Tensor:
    """What a pair learns from its two segments, and from how each of them relates to the same third."""
    ends = net.linear(f"{name}.ends", x, _PAIR_WIDTH)
    through = net.softmax(net.linear(f"{name}.attention", pairs, 1)[..., 0]) @ pairs.reshape(len(x), -1)
    mixed = net.linear(name, net.join([pairs, through.reshape(pairs.shape), ends[:, None] * ends]), _PAIR_WIDTH)
    return net.dropout(net.linear(f"{name}.back", net.relu(mixed + ends[:, None]), _PAIR_WIDTH))
