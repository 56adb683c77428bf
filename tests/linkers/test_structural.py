import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import domsieve
from domsieve import InputError, Structures, parse_domains
from domsieve.linkers.structural import ContactMap, enumerate_splits, partition_residues
from scripts.training.boundaries import fit_split_weights, iter_split_examples
from tests.linkers.helpers import FUSION_BOUNDARY, load_fusion
from tests.structure_helpers import MODELS, join_lines, load_structure, read_atom_lines


def get_labels(structure, pae=None):
    return parse_domains(Structures([structure]), None if pae is None else {"pae": pae}).chains[0].labels


def reorder_residues(structure, order):
    atoms = np.concatenate([np.flatnonzero(structure.atom_residues == residue) for residue in order])
    return replace(
        structure,
        sequence="".join(structure.sequence[residue] for residue in order),
        atom_residues=np.argsort(order)[structure.atom_residues[atoms]],
        atom_names=structure.atom_names[atoms],
        coordinates=structure.coordinates[atoms],
    )


def test_parse_domains_keeps_single_domains_whole():
    table = parse_domains(domsieve.read_structures(sorted(MODELS.iterdir()))).table
    assert table["domain"].tolist() == [1] * 8


def test_parse_domains_splits_fusion_and_uses_file_numbering():
    table = parse_domains(Structures([load_fusion()])).table
    length = table["length"][0]
    assert abs(length - FUSION_BOUNDARY) <= 5
    assert table["residues"].tolist() == [f"11-{10 + length}", f"{11 + length}-200"]


def test_parse_domains_finds_inserted_domain():
    fusion = load_fusion()
    # The second domain goes between the first one's residues 40 and 41.
    inserted = reorder_residues(fusion, np.r_[:40, FUSION_BOUNDARY : len(fusion), 40:FUSION_BOUNDARY])
    expected = np.repeat([0, 1, 0], [40, len(fusion) - FUSION_BOUNDARY, FUSION_BOUNDARY - 40])
    assert np.count_nonzero(get_labels(inserted) != expected) <= 10


def test_parse_domains_excludes_low_plddt():
    fusion = load_fusion()
    plddt = np.where(np.arange(len(fusion)) < FUSION_BOUNDARY, 30, 90).astype(np.float32)
    labels = get_labels(replace(fusion, plddt=plddt))
    assert set(labels[:FUSION_BOUNDARY]) == {-1}
    assert set(labels[FUSION_BOUNDARY + 5 :]) == {0}
    assert parse_domains(Structures([replace(fusion, plddt=0 * plddt)])).table.empty


def test_parse_domains_ignores_contacts_with_high_pae():
    fusion = load_fusion()
    is_second = np.arange(len(fusion)) >= FUSION_BOUNDARY
    shift = np.outer(is_second[fusion.atom_residues], [-22, 0, 0]).astype(np.float32)
    packed = replace(fusion, coordinates=fusion.coordinates + shift)
    pae = np.where(is_second[:, None] == is_second, 2, 25).astype(np.float32)
    assert get_labels(packed).max() == 0
    assert np.count_nonzero(get_labels(packed, pae) != is_second) <= 5


def test_parse_domains_takes_each_distinct_chain_once(write_file):
    chains = (read_atom_lines("1zaa1", "A"), read_atom_lines("1zaa1", "B", 50), read_atom_lines("1zaa2", "C", 100))
    result = parse_domains(domsieve.read_structures(write_file(join_lines(*chains), "complex.pdb")))
    assert result.proteins.names == ["complex_A", "complex_C"]


@pytest.mark.parametrize(
    ("model", "pae"),
    [
        ("AF-P1-F1-model_v4", "AF-P1-F1-predicted_aligned_error_v4"),
        ("p_unrelaxed_rank_001_alphafold2_model_3", "p_scores_rank_001_alphafold2_model_3"),
        ("fold_p_model_0", "fold_p_full_data_0"),
        ("p", "p_pae"),
    ],
)
def test_parse_domains_matches_pae_by_file_name(model, pae):
    structures = Structures([replace(load_structure("1zaa1"), name=model), load_structure("1zaa2")])
    matrix = np.zeros((len(structures[0]),) * 2, np.float32)
    assert parse_domains(structures, {pae: matrix}).notes["structures with PAE"] == 1
    with pytest.raises(InputError, match="PAE of other matches no structure"):
        parse_domains(structures, {"other": matrix})
    with pytest.raises(InputError, match="has 3 rows"):
        parse_domains(structures, {pae: matrix[:3, :3]})


@pytest.mark.parametrize("content", [{"pae": [[0, 1], [2, 0]]}, [{"predicted_aligned_error": [[0, 1], [2, 0]]}]])
def test_read_pae_reads_matrix(write_file, content):
    assert domsieve.read_pae(write_file(json.dumps(content), "p.json"))["p"].tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize("text", ['{"pae": [[0, 1], [2', "[]", "3", '{"plddt": [90]}', '{"pae": [[0, 1]]}', "ATOM"])
def test_read_pae_rejects_other_content(write_file, text):
    with pytest.raises(InputError, match="no square matrix"):
        domsieve.read_pae(write_file(text, "p.json"))["p"]


def test_enumerate_splits_matches_direct_sums():
    contact_map, members = ContactMap.from_structure(load_fusion()), np.r_[5:70, 80:180]
    splits = enumerate_splits(contact_map, members)
    assert (splits.starts > 0).any()
    for start, stop, features in list(zip(*splits, strict=True))[::13]:
        parts = members[start:stop], np.delete(members, slice(start, stop))
        interface = contact_map.contacts[np.ix_(*parts)].sum()
        assert features[2] == pytest.approx(np.sqrt(interface / min(map(len, parts))), abs=1e-4)
        variances = [(pdist(contact_map.positions[part]) ** 2).sum() / len(part) ** 2 for part in parts]
        radii = np.log(np.sqrt(np.add(variances, 1)) / np.cbrt([len(part) for part in parts]))
        assert features[9:11] == pytest.approx(np.sort(radii), abs=1e-4)


def test_fit_split_weights_reproduces_training_domains():
    contact_map = ContactMap.from_structure(load_fusion())
    residues = np.arange(len(contact_map.positions))
    labels = (residues >= FUSION_BOUNDARY).astype(int)
    weights = np.array(fit_split_weights(list(iter_split_examples(contact_map, labels))))
    assert np.count_nonzero(partition_residues(contact_map, residues, weights)[0] != labels) <= 7
