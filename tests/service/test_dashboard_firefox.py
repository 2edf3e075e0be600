"""The main path in stock Firefox, by WebDriver. Playwright drives only a Firefox that it has patched."""

import shutil

import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import ROOT, key_in

webdriver = pytest.importorskip("selenium.webdriver")

pytestmark = pytest.mark.browser


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("needs firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)  # the one below
    options.set_preference("browser.download.dir", str(tmp_path))
    # With the driver's path, Selenium downloads nothing.
    service = webdriver.FirefoxService(shutil.which("geckodriver") or pytest.skip("needs geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1280, 1000)
        driver.implicitly_wait(PATIENCE / 10)
        yield driver


def test_from_signing_in_to_a_download(firefox, server, tmp_path):
    def find(path):
        return firefox.find_element("xpath", path)

    firefox.get(str(server.base_url))
    find("//input[@id='key']").send_keys(key_in(server.headers), webdriver.Keys.ENTER)
    find("//a[.='New job']").click()
    find("//a[starts-with(., 'How large is the genome')]").click()
    find("//input[@name='reads']").send_keys(str(ROOT / "examples/reads.fq.gz"))
    find("//*[@class='understood'][starts-with(., '4,000 reads (FASTQ)')]")
    find("//li[contains(@class, 'stored')]")
    firefox.refresh()
    find("//li[contains(@class, 'stored')]")
    find("//button[.='Run job']").click()

    find("//*[@role='status'][.='Succeeded']")
    [job] = server.items("jobs")
    table = server.result(job).content
    assert (job["params"]["k"], job["summary"]["records"]) == (21, 4000)
    assert find("//tbody/tr/td").text == table.split(b"\n")[1].split()[0].decode()
    picture = find("//figure[@aria-busy='false']//img")
    assert until(lambda: picture.get_property("naturalWidth")) > 600
    find("//a[.='TSV']").click()
    until(lambda: [path.read_bytes() for path in tmp_path.glob("*.tsv")] == [table])
