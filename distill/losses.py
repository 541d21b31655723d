"""Compute the distillation loss between a student's embeddings and the teacher's."""

import torch
from torch.nn import functional

from distill.recipe import Recipe

# The inverse softmax temperature of the ranking loss.
RANKING_SCALE = 20.0
# The lower bound of the norm by which an embedding is divided.
NORMALIZATION_EPSILON = 1e-3


def compute_distillation_loss(
    embeddings: torch.Tensor, targets: torch.Tensor, recipe: Recipe, baseline_similarity: float
) -> torch.Tensor:
    """Return the loss between `embeddings` and `targets`, both of shape (batch size, dimension).

    `baseline_similarity` is the teacher's cosine similarity for unrelated texts. The cosine and ranking losses are
    scaled by the range between it and 1, which differs between teachers.
    """
    embeddings, targets = embeddings.float(), targets.float()
    if recipe.loss == "mse":
        return functional.mse_loss(embeddings, targets)
    embeddings = functional.normalize(embeddings, eps=NORMALIZATION_EPSILON)
    similarity_range = 1 - baseline_similarity
    scale = RANKING_SCALE / similarity_range
    student_logits = scale * embeddings @ targets.T
    teacher_logits = scale * targets @ targets.T
    ranking_loss = functional.cross_entropy(student_logits, teacher_logits.softmax(1))
    cosine_loss = (1 - (embeddings * targets).sum(1)).mean() / similarity_range
    return cosine_loss + recipe.ranking_weight * ranking_loss
