"""Option likelihoods. Many forms are scored in one pass, as a tree of shared prefixes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

Tokens = list[int]


@dataclass
class Tree:
    """Token sequences merged on their common prefixes. A node attends to its ancestors only."""

    tokens: Tokens = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, sequence: Tokens) -> list[int]:
        """Add a sequence, and return the node of each of its tokens."""
        path, parent = [], -1
        for token in sequence:
            node = self._nodes.setdefault((parent, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.parents.append(parent)
            path.append(parent := node)
        return path


def score_together(network: Any, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[float]:
    """The summed log-probability of each (context, option) pair's option, from one pass."""
    tree = Tree()
    predictors = [tree.add(context + option[:-1])[len(context) - 1 :] for context, option in pairs]
    visible = torch.eye(len(tree.tokens), dtype=torch.bool)
    for node, parent in enumerate(tree.parents):
        if parent >= 0:
            visible[node] |= visible[parent]
    mask = torch.zeros(visible.shape, dtype=network.dtype)
    mask.masked_fill_(~visible, torch.finfo(network.dtype).min)
    wanted = {node: row for row, node in enumerate(sorted({n for p in predictors for n in p}))}
    logits = network(
        input_ids=torch.tensor([tree.tokens], device=network.device),
        position_ids=(visible.sum(dim=1) - 1)[None].to(network.device),
        attention_mask=mask[None, None].to(network.device),
        logits_to_keep=torch.tensor(list(wanted), device=network.device),
        use_cache=False,
    ).logits[0]
    logprobs = logits.float().log_softmax(dim=-1)
    return [
        float(logprobs[[wanted[node] for node in nodes], option].sum())
        for nodes, (_, option) in zip(predictors, pairs, strict=True)
    ]


def score_apart(network: Any, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[float]:
    """The same figures from one plain pass per pair, which holds for every architecture."""
    scores = []
    for context, option in pairs:
        tokens = torch.tensor([context + option[:-1]], device=network.device)
        logprobs = network(tokens).logits[0, len(context) - 1 :].float().log_softmax(dim=-1)
        scores.append(float(logprobs[range(len(option)), option].sum()))
    return scores


def can_score_together(network: Any) -> bool:
    """Whether this architecture honours a tree's mask and positions, found by trying."""
    pairs = [([11, 12, 13], [14, 15, 16]), ([11, 12, 13], [17, 18]), ([11, 19], [20, 21])]
    try:
        together = score_together(network, pairs)
    except (TypeError, ValueError, RuntimeError, IndexError):
        return False
    tolerance = 1e-3 if network.dtype == torch.float32 else 0.3
    apart = score_apart(network, pairs)
    return all(abs(a - b) <= tolerance for a, b in zip(together, apart, strict=True))
