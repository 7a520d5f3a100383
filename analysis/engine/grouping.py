"""Letters from the chances that two segments share one."""

import numpy as np


def merge(same: np.ndarray, seconds: np.ndarray, threshold: float, types: int = 0) -> np.ndarray:
    """A group number for each segment, by average linkage weighted by length.

    Merging stops at `types` groups or, if that is 0, when no two groups are more alike than `threshold`.
    """
    groups, sizes = np.arange(len(seconds)), seconds.astype(float)
    linkage = np.where(np.eye(len(seconds), dtype=bool), -np.inf, same)
    for _ in range(len(seconds) - max(types, 1)):
        kept, gone = divmod(int(linkage.argmax()), len(seconds))
        if not types and linkage[kept, gone] < threshold:
            break
        linkage[kept] = linkage[:, kept] = np.average(linkage[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        linkage[gone] = linkage[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        groups[groups == gone] = kept
    return groups
