"""The species of a matrix, from its gene identifiers, its symbols and the name of its genome."""

from dataclasses import dataclass

import pandas as pd

from sctumor.reference.genome import ENSEMBL_PREFIX
from sctumor.schema.errors import InputError

# Symbol families of only one of the two, in any letter case. Each is about 4% of its protein-coding genes.
SPECIFIC_SYMBOLS = {
    "human": r"(?i)HLA[-.]|C(?:\d+|X)orf\d|ZNF\d{3}|LINC\d",
    "mouse": r"(?i)H2[-.][A-Z]|.*\dRik\d?$|Gm\d{3}|Zfp\d{3}|Trp53",
}
TITLE_CASE_SYMBOL = r"[A-Z][a-z][a-z\d]*$"
MIN_CONTRADICTING_GENES = 20

# Other vertebrates borrow most human or mouse symbols, but not these: MHC class I and unnamed non-coding genes.
UNBORROWED_SYMBOLS = r"(?i)HLA[-.][ABC]$|H2[-.][KD]1$|LINC\d"
# NCBI's symbol for a vertebrate's ortholog of an unnamed human gene, such as C1H9orf40.
ORTHOLOG_SYMBOL = r"C[A-F]?[\dXZ]+H[\dX]+orf\d"
OTHER_ENSEMBL_ID = r"ENS(?!MUSG)[A-Z]{3,4}G\d{11}"
MIN_OTHER_SPECIES_GENES = 3
# A xenograft in another host has genes of both species in similar numbers, and is accepted.
MIN_OTHER_SPECIES_RATIO = 3


@dataclass(frozen=True)
class SpeciesPatterns:
    identifier: str
    genome: str
    symbol: str | None = None  # mostly the MHC genes, which have a prefix for each species


OTHER_SPECIES = {
    "dog": SpeciesPatterns("ENSCAFG", r"CanFam|(?:ROS|UU)_Cfam|Canis", r"DLA[-.]?(?:\d\d|D[A-Z])"),
    "rat": SpeciesPatterns("ENSRNOG", r"Rnor|mRatBN|GRCr\d|rn\d|Rattus", r"RT1[-.]|RGD\d{6}|AABR0\d"),
    "pig": SpeciesPatterns("ENSSSCG", r"Sscrofa|susScr|Sus_", r"SLA[-.](?:\d|D[A-Z])"),
    "cattle": SpeciesPatterns("ENSBTAG", r"ARS.UCD|UMD3|bosTau|Bos_", r"BOLA[-.](?:D[A-Z]|NC)"),
    "sheep": SpeciesPatterns("ENSOARG", r"Oar_|oviAri|Ovis", r"OVAR[-.]D"),
    "horse": SpeciesPatterns("ENSECAG", r"EquCab|Equus", r"EQCA[-.]|EQMHC|EQMCE"),
    "cat": SpeciesPatterns("ENSFCAG", r"felCat|Felis|F\.catus", r"FLAI?[-.][A-Z]|FECA[-.]D"),
    "rabbit": SpeciesPatterns("ENSOCUG", r"OryCun", r"RLA[-.][AD]"),
    "macaque": SpeciesPatterns("ENSMMUG|ENSMFAG", r"Mmul|rheMac|macFas|Macaca", r"MA(?:MU|FA)[-.][A-Z]"),
    "chimpanzee": SpeciesPatterns("ENSPTRG", r"pan_?Tro", r"PATR[-.][A-Z]"),
    "marmoset": SpeciesPatterns("ENSCJAG", r"m?CalJac|Callithrix", r"CAJA[-.][A-Z]"),
    "hamster": SpeciesPatterns("ENSMAUG|ENSCGRG", r"MesAur|CriGri"),
    "chicken": SpeciesPatterns("ENSGALG", r"GRCg\d|b?galGal|Gallus", r"BLB[12]$|BLEC\d|MHCY\d"),
    "frog": SpeciesPatterns("ENSXETG", r"xenTro|xenLae|Xenopus"),
    "zebrafish": SpeciesPatterns("ENSDARG", r"GRCz\d|danRer|Danio", r"si[:.](?:ch|dkey)|zgc[:.]\d"),
    "fruit fly": SpeciesPatterns(r"FBgn\d", r"BDGP|dm\d|Drosophila", r"CG\d{5}$"),
    "nematode": SpeciesPatterns(r"WBGene\d", r"WBcel|ce\d|Caenorhabditis"),
}


def _create_species_error(species: str, evidence: str) -> InputError:
    return InputError(
        f"The species is {species}, judging by {evidence}. Only human and mouse are supported: copy number needs "
        "each gene's position, and an ortholog's position is a different one."
    )


def check_genomes(genomes: pd.Index) -> None:
    """Refuse a reference that has only an unsupported species' genome. `genomes` has each feature's, or ""."""
    names = genomes.dropna().unique().difference([""])
    for species, patterns in OTHER_SPECIES.items() if len(names) else ():
        if names.str.match(f"(?i)(?:{patterns.genome})").all():
            raise _create_species_error(species, f"the genome name {names[0]}")


def check_species(symbols: pd.Series, ids: pd.Series) -> None:
    """Refuse the genes of an unsupported species."""
    signatures = {
        species: "|".join(filter(None, [patterns.identifier, patterns.symbol]))
        for species, patterns in OTHER_SPECIES.items()
    }
    names = pd.concat([ids, symbols]).drop_duplicates().astype(str)
    foreign = names[names.str.match("|".join([*signatures.values(), ORTHOLOG_SYMBOL, OTHER_ENSEMBL_ID]), case=False)]
    if len(foreign) < MIN_OTHER_SPECIES_GENES:
        return
    native_count = (names.str.contains("|".join(ENSEMBL_PREFIX.values())) | names.str.match(UNBORROWED_SYMBOLS)).sum()
    if len(foreign) > MIN_OTHER_SPECIES_RATIO * native_count:
        matches = {species: foreign[foreign.str.match(pattern, case=False)] for species, pattern in signatures.items()}
        species = max(matches, key=lambda name: len(matches[name]))
        species, examples = (species, matches[species]) if len(matches[species]) else ("not human or mouse", foreign)
        raise _create_species_error(species, f"genes such as {', '.join(examples[:3])}")


def detect_organism(symbols: pd.Series, ids: pd.Series, stated_organism: str | None) -> str:
    """Human or mouse. `stated_organism` is taken unless the genes clearly contradict it."""
    gene_counts = {organism: ids.str.contains(prefix + r"\d").sum() for organism, prefix in ENSEMBL_PREFIX.items()}
    if sum(gene_counts.values()) < len(ids) / 2:
        gene_counts = {organism: symbols.str.match(pattern).sum() for organism, pattern in SPECIFIC_SYMBOLS.items()}
        # Upper case proves nothing, since some tools write every species' symbols that way.
        if (title_case_count := symbols.str.match(TITLE_CASE_SYMBOL).sum()) > symbols.str.isupper().sum():
            gene_counts["mouse"] += title_case_count
    detected = max(gene_counts, key=gene_counts.__getitem__)
    if stated_organism and gene_counts[detected] > 2 * gene_counts[stated_organism] + MIN_CONTRADICTING_GENES:
        raise InputError(f"The organism is given as {stated_organism}, but the gene names are {detected}.")
    return stated_organism or detected
