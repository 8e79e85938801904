"""Counting molecules in a BAM, against htslib's pileup and VarTrix's results."""

from collections import Counter

import numpy as np
import pandas as pd
import pysam
import pytest
from scipy.io import mmread
from simulate_alleles import write_bam

from sctumor import InputError
from sctumor.cli import main
from sctumor.io import count_alleles, read_alleles
from sctumor.io.alleles import pileup

CONTIGS, POSITIONS = ["chr1", "chr2"], [1, *range(10, 200, 7)]
CIGARS = ["30M", "4S10M60N16M", "10M3I17M", "2H12=5D1X12M5S"]


def write_sites(path, chromosomes=("1", "2"), alleles="A\tG"):
    rows = [f"{name}\t{position}\t.\t{alleles}\n" for name in chromosomes for position in reversed(POSITIONS)]
    path.write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n1\t11\t.\tAT\tA\n" + "".join(rows))
    return path


def simulate_reads(rng, tags=("CB", "UB")):
    """Several reads share each UMI, and some are filtered for each reason."""
    reads = []
    for _ in range(600):
        values = (rng.choice(["AA-1", "CC-1", "GG-1", "-"]), f"UMI{rng.integers(6)}")
        read = {
            "reference_id": rng.integers(2),
            "reference_start": max(rng.integers(-5, 180), 0),
            "cigarstring": rng.choice(CIGARS),
            "query_sequence": "".join(rng.choice(list("AGT"), 30, p=[0.5, 0.45, 0.05])),
            "query_qualities": rng.choice([9, 10, 37], 30).tolist(),
            "mapping_quality": rng.choice([19, 20, 255]),
            "flag": rng.choice([0, 0, 0, 16, 256, 512, 1024, 2048]),
            "tags": [(tag, str(value)) for tag, value in zip(tags, values, strict=False) if rng.random() < 0.95],
        }
        reads.append(read)
    return reads


def count_with_htslib(path, has_umis):
    votes, excluded_flags = Counter(), 256 + 512 + 2048 + 1024 * (not has_umis)
    with pysam.AlignmentFile(path) as bam:
        for column in bam.pileup(stepper="nofilter", flag_filter=0, min_base_quality=10):
            for entry in column.pileups if column.reference_pos + 1 in POSITIONS else []:
                read = entry.alignment
                tags = dict(read.get_tags()) | ({} if has_umis else {"UB": read.query_name})
                is_usable = read.mapping_quality >= 20 and not read.flag & excluded_flags and len(tags) == 2
                if is_usable and entry.query_position is not None and tags["CB"] != "-":
                    key = (tags["CB"], column.reference_name[3:], column.reference_pos + 1)
                    votes[key, tags["UB"]] += {"G": 1, "A": -1, "T": 0}[read.query_sequence[entry.query_position]]
    alternative = Counter(key for (key, _), vote in votes.items() if vote > 0)
    return {key: (alternative[key], n) for key, n in Counter(key for (key, _), vote in votes.items() if vote).items()}


@pytest.fixture
def bam(tmp_path, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write_bam(tmp_path / "a.bam", CONTIGS, simulate_reads(rng))
    return tmp_path / "a.bam"


@pytest.mark.parametrize(("tags", "thread_count"), [(("CB", "UB"), 2), (("CB",), 1)])
def test_molecules_equal_those_of_htslibs_pileup(tags, thread_count, list_entries, tmp_path, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
    monkeypatch.setattr(pileup, "REGION_BASES", 50)  # reads span regions
    write_bam(path := tmp_path / "a.bam", CONTIGS, simulate_reads(rng, tags))
    expected = count_with_htslib(path, has_umis="UB" in tags)
    assert len(expected) > 100
    assert list_entries(count_alleles(path, write_sites(tmp_path / "sites.vcf"))) == expected


def test_molecules_equal_those_of_vartrix(shared, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    directory = shared / "alleles/bam"
    counts = count_alleles(directory / "test.bam", directory / "test.vcf")
    barcodes = (directory / "barcodes.tsv").read_text().split()
    sites = pd.read_csv(directory / "test.vcf", sep="\t", comment="#", header=None, dtype=str)[0]
    for name, matrix in {"coverage": counts.alternative, "coverage_ref": counts.depth - counts.alternative}.items():
        table = pd.DataFrame(matrix.toarray().T, counts.sites["chromosome"].astype(str), counts.barcodes)
        expected = mmread(directory / f"test_{name}_umi.mtx", spmatrix=False).toarray()
        np.testing.assert_array_equal(table.reindex(index=sites, columns=barcodes, fill_value=0), expected)


def test_the_command_writes_a_cellsnp_directory_but_not_over_another(bam, list_entries, tmp_path, capsys):
    arguments = ["pileup", str(bam), "--snp-sites", str(write_sites(tmp_path / "sites.vcf")), "--outdir"]
    assert [main([*arguments, str(tmp_path / "out")]) for _ in range(2)] == [0, 0]
    assert list_entries(read_alleles(tmp_path / "out")) == count_with_htslib(bam, has_umis=True)
    (tmp_path / "cellSNP.tag.DP.mtx").write_text("theirs")
    assert main([*arguments, str(tmp_path)]) == 2
    assert "sctumor did not write" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alleles": "C\tT"}, "have neither REF nor ALT. snp_sites must be of the genome build"),
        ({"chromosomes": ["NC_000001.11"]}, "such as NC_000001.11, are not those of the BAM, such as chr1"),
        ({"alleles": "A\tG,T"}, "no SNP with one base"),
    ],
)
def test_unsuitable_sites_are_refused(changes, message, bam, tmp_path):
    with pytest.raises(InputError, match=message):
        count_alleles(bam, write_sites(tmp_path / "sites.vcf", **changes))


def test_an_unusable_bam_is_refused(bam, tmp_path, rng):
    sites = write_sites(tmp_path / "sites.vcf")
    write_bam(tmp_path / "bulk.bam", CONTIGS, simulate_reads(rng, tags=()))
    (tmp_path / "unindexed.bam").write_bytes(bam.read_bytes())
    (tmp_path / "partial.bam").write_bytes(bam.read_bytes()[:-500])
    for name, message in {"bulk": "no cell barcode", "unindexed": "samtools index", "partial": "cut short"}.items():
        with pytest.raises(InputError, match=message):
            count_alleles(tmp_path / f"{name}.bam", sites)
