from xml.etree import ElementTree

import pytest

from tests.support.harness import expect


def plot(server, job, **options):
    return server.get(f"/v1/jobs/{job['id']}/plot", **options)


def test_a_plot_is_the_same_every_time_and_runs_no_script(server):
    job = server.submit()
    svg = plot(server, job, params={"width": 400})
    assert svg.headers["content-type"] == "image/svg+xml"
    assert "default-src 'none'" in svg.headers["content-security-policy"]
    assert ElementTree.fromstring(svg.content).get("width") == "300pt"
    assert plot(server, job, params={"width": 400}).content == svg.content


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"format": "pdf"}, "'svg', 'png' or 'json'"),
        ({"width": 10**6}, "2400"),
        ({"region": "a"}, "takes no region"),
        ({"colour": "red"}, "unknown query parameter"),
    ],
)
def test_a_bad_view_is_explained(server, query, cause):
    assert cause in expect(422, plot(server, server.submit(), params=query))["detail"]


def test_only_a_result_of_ones_own_is_drawn(server, new_key):
    assert expect(409, plot(server, server.submit(b"@r\nACGT\n+\nII\n")))["file"] == "reads.fq"
    expect(404, plot(server, server.submit(), headers=new_key()))
    expect(404, server.get("/v1/kinds/assemble/example"))
