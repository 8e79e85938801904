"""Each clone's copy number: broad segments and focal events, about one zero level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sctumor.algorithms.calling.combined_evidence import CombinedEvidence
from sctumor.algorithms.calling.evidence.copy_number import CopyNumberSource
from sctumor.algorithms.calling.evidence.matrix import MatrixSource
from sctumor.algorithms.calling.segments import segment_profile
from sctumor.algorithms.clones.expression import CloneExpression
from sctumor.algorithms.clones.zero_level import fit_zero_level
from sctumor.algorithms.cna.ambient import subtract_ambient
from sctumor.algorithms.cna.arms import Arms, Profile, compute_region_means
from sctumor.algorithms.cna.baseline import Baseline
from sctumor.algorithms.cna.focal import FocalEvent, GeneScores
from sctumor.schema.types import Bools, Floats, Ints

REFIT_ROUNDS = 2
ARM_COUNT = 40
RELATED_DOSE = 0.6  # of a larger clone's changes


@dataclass(frozen=True)
class CloneProfile:
    profile: Profile  # of the bins, about the zero level
    segments: Ints  # each bin's
    focal_events: list[tuple[FocalEvent, float]]  # in genome order, with their log2 ratios about the zero level


def locate_regions(bins: pd.DataFrame, region_of_bin: Ints) -> pd.DataFrame:
    return bins.groupby(region_of_bin).agg(
        chromosome=("chromosome", "first"), start=("start", "min"), end=("end", "max"), n_genes=("n_genes", "sum")
    )


def _compute_segment_levels(profile: Profile, segments: Ints) -> Floats:
    return compute_region_means(profile, segments, segments.max() + 1)[0][segments]


def _find_shared_events(source: CopyNumberSource, scores: Sequence[GeneScores]) -> list[list[FocalEvent]]:
    """Each clone's significant events, and those of other clones that its genes favor."""
    threshold = source.context.thresholds.focal_log_bayes_factor
    by_clone = [source.expression.focal_scanner.find_events(clone_scores, threshold) for clone_scores in scores]
    candidates = sorted((event for events in by_clone for event in events), key=lambda event: -event.log_bayes_factor)
    for clone_scores, events in zip(scores, by_clone, strict=True):
        for candidate in candidates:
            if not any(map(candidate.overlaps, events)) and clone_scores.score_event(candidate) > 0:
                events.append(candidate)
    return [sorted(events, key=lambda event: event.genes.start) for events in by_clone]


def _refit_profile(baseline: Baseline, molecules: Floats, references: Floats, profile: Profile) -> Profile:
    """With the segments' copy number divided out, so that neither clipping nor the regression reduces the changes."""
    for _ in range(REFIT_ROUNDS):
        levels = _compute_segment_levels(profile, segment_profile(profile, baseline.arms))
        profile = baseline.fit(molecules / 2 ** levels[baseline.axis.bin], references).profile
        profile = replace(profile, ratio=profile.ratio + levels)
    return profile


def _find_anchor(profile: Profile, larger_clones: Sequence[CloneProfile], arms: Arms) -> float | None:
    """The level that is zero in the most similar larger clone, if they are related."""
    doses = arms.compute_doses(profile, [clone.profile for clone in larger_clones])
    if doses.max(initial=0) < RELATED_DOSE:
        return None
    difference = replace(profile, ratio=profile.ratio - larger_clones[int(doses.argmax())].profile.ratio)
    return float(np.median(arms.compute_means(difference)[0][arms.of_bin]))


def _segment_with_alleles(evidence: CombinedEvidence, in_clone: Bools, profile: Profile) -> tuple[Ints, Floats | None]:
    """Each bin's segment and, with alleles, each segment's log likelihood ratio of unequal to equal alleles.

    Copy-neutral LOH has no breakpoint in expression, so segments also end where LOH does.
    """
    arms, bins = evidence.copy_number_source.arms, evidence.context.copy_number.bins
    segments = segment_profile(profile, arms)
    if (alleles := evidence.allele_source) is None:
        return segments, None
    segments = np.cumsum(np.r_[0, np.diff(2 * segments + alleles.locate_loh(in_clone, bins)) != 0])
    table = alleles.measure_regions(in_clone, locate_regions(bins, segments))
    return segments, (table["log_likelihood_imbalanced"] - table["log_likelihood_balanced"]).fillna(0).to_numpy()


def fit_clone_profiles(evidence: CombinedEvidence, labels: Ints, expression: CloneExpression) -> list[CloneProfile]:
    """`labels` are of all cells, with the clones in descending order of size."""
    source = evidence.copy_number_source
    context, baseline, arms = source.context, source.expression.baseline, source.arms
    subset_labels = labels[context.subset.rows]
    references = source.expression.select_references(subset_labels >= 0)
    sums = subtract_ambient(
        expression.molecules[:, baseline.axis.columns], expression.totals, context.copy_number.ambient
    )
    fits = [baseline.fit(molecules, references) for molecules in sums]
    scores = [context.expression.focal_scanner.score_genes(fit) for fit in fits]
    is_autosomal, clones = arms.is_autosomal[arms.of_bin], list[CloneProfile]()
    for index, events in enumerate(_find_shared_events(source, scores)):
        clone_scores, molecules = scores[index], sums[index].copy()
        for event in events:
            molecules[event.genes] = clone_scores.expected[event.genes] * sums[index].sum() / baseline.scale
        if isinstance(source, MatrixSource):
            profile = source.summarize_rows(np.flatnonzero(labels == index))
        else:
            profile = _refit_profile(baseline, molecules, references, fits[index].profile)
        offset = float(np.mean(profile.ratio) - np.mean(fits[index].profile.ratio))
        segments, imbalance = _segment_with_alleles(evidence, labels == index, profile)
        means, variances = compute_region_means(profile, segments, segments.max() + 1)
        weights = np.bincount(segments, is_autosomal) * ARM_COUNT / len(segments)
        zero = fit_zero_level(means, variances, weights, imbalance, _find_anchor(profile, clones, arms))
        focal_levels = [
            clone_scores.measure_fold(event) + float(clone_scores.background[event.genes].mean()) + offset - zero
            for event in events
        ]
        centered = replace(profile, ratio=profile.ratio - zero)
        clones.append(CloneProfile(centered, segments, list(zip(events, focal_levels, strict=True))))
    return clones
