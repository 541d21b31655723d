"""The search page and the example search box in headless Chromium.

The tests are in one module so that they share one server and one browser. Expected results come from the API.
"""

import re
import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from conftest import ROOT, read_example_rows
from playwright.sync_api import expect, sync_playwright
from serving import create_test_client, run_server

from xsearch import Index, build_index

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="needs Chromium on the PATH")

# No other host resolves. Blocking requests with a route instead would disable the browser's cache.
CHROMIUM_ARGUMENTS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SEARCH_URL_PATTERN = re.compile(r"/search\?")
SUGGEST_URL_PATTERN = re.compile(r"/suggest\?")
API_URL_PATTERN = re.compile(r"/search\?|/health")
EXTERNAL_URL_PATTERN = re.compile(r"^https?://(?!127\.0\.0\.1:)")
PHONE_VIEWPORT = {"width": 320, "height": 640}
PAGE_SIZE = 24
# Exceeds the page's typing pause and its threshold for a slow server.
PAUSE_MS = 2000
# Exceeds the page's request timeout and its longest retry delay.
TIMEOUT_MS = 16_000

SCRIPT_INJECTION_PRODUCT = {
    "id": "injection",
    "title": "Zebra <script>window.injected=1</script><img src=x onerror=window.injected=1>",
    "brand": '"><b>x, y',
    "link": "javascript:window.injected=1",
    "image": "javascript:window.injected=1",
}
SUGGESTIONS = ["koptelefoon", "trombone", "<img src=x onerror=window.injected=1>"]
LINKED_PRODUCT = {"id": "linked", "title": "Zebra Rug", "link": "https://shop.example/rug"}
PONCHO_SIZES = ["XS", "S", "M", "L", "XL", "2XL"]
PONCHO_VARIANTS = [
    {"id": f"poncho-{size}", "item_group_id": "poncho", "title": "Alpaca Poncho", "size": size, "price": 80}
    for size in sorted(PONCHO_SIZES)
]
# With these, the catalog has more brands than the page requests at first.
TROMBONES = [
    {"id": f"trombone-{number}", "title": "Trombone", "brand": f"Zz Brass {number}", "price": 100 + number}
    for number in range(50)
]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    index_path = tmp_path_factory.mktemp("page") / "index"
    rows = [*read_example_rows(), SCRIPT_INJECTION_PRODUCT, LINKED_PRODUCT, *PONCHO_VARIANTS, *TROMBONES]
    build_index(rows, index_path, currency="EUR")
    with run_server(index_path) as client:
        yield client


@pytest.fixture(scope="module")
def browser_context(client):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_ARGUMENTS)
        context = browser.new_context(base_url=str(client.base_url), locale="en", has_touch=True)
        # The clock runs normally, and `fast_forward` skips timers.
        context.clock.install()
        yield context


@pytest.fixture
def page(browser_context):
    """Yield a new browser page. A script error, a policy violation or a request to another host fails the test."""
    errors = []

    def record_external_request(request):
        if EXTERNAL_URL_PATTERN.match(request.url):
            errors.append(request.url)

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    page = browser_context.new_page()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", record_policy_violation)
    page.on("request", record_external_request)
    yield page
    page.evaluate("localStorage.clear()")
    page.close()
    assert errors == []


def fetch_results(client, query="", **parameters):
    response = client.get("/search", params={"q": query, "k": 100, "facet": "brand", **parameters})
    return response.raise_for_status().json()


def get_match_ids(results):
    return [hit["id"] for hit in results["hits"] if hit["is_match"]]


def wait_for_results(page):
    page.locator("#results[aria-busy=false]").wait_for(state="attached")


def open_page(page, url="/"):
    page.goto(url)
    wait_for_results(page)


def submit_query(page, query):
    page.fill("#q", query)
    page.keyboard.press("Enter")
    wait_for_results(page)


def read_card_ids(page, selector="#hits .card"):
    wait_for_results(page)
    return page.locator(selector).evaluate_all("cards => cards.map((card) => card.dataset.key)")


def assert_first_page(page, results):
    """Assert that the page shows the count and the first matches of the API's `results`."""
    assert read_card_ids(page) == get_match_ids(results)[:PAGE_SIZE]
    assert re.fullmatch(rf"{results['matches']} products?", page.text_content("#count"))


def get_facet(page, name):
    return page.locator("#filters").get_by_role("group", name=name)


def get_checkbox(page, value):
    return page.locator(f'#filters input[value="{value}"]')


def override_results(page, **overrides):
    """Replace keys of each search response."""
    page.route(SEARCH_URL_PATTERN, lambda route: route.fulfill(json=route.fetch().json() | overrides))


def hold_searches(page):
    """Return a list that collects the route of each search request, which stays pending."""
    routes = []
    page.route(SEARCH_URL_PATTERN, lambda route: routes.append(route))
    return routes


def release_last_search(page, routes):
    while not routes:
        page.evaluate("0")  # Playwright calls route handlers only during its own calls.
    routes[-1].continue_()
    wait_for_results(page)


def override_suggestions(page):
    page.route(SUGGEST_URL_PATTERN, lambda route: route.fulfill(json={"suggestions": SUGGESTIONS, "language": "nl"}))


def get_suggestions(page):
    return page.get_by_role("listbox").get_by_role("option")


def read_active_suggestion(page):
    """Return the text of the query input's active descendant, or None. Only that option may be selected."""
    active_id = page.get_attribute("#q", "aria-activedescendant")
    selected_options = page.locator("[aria-selected=true]")
    assert [option.get_attribute("id") for option in selected_options.all()] == ([active_id] if active_id else [])
    return selected_options.text_content() if active_id else None


def read_search_parameters(page, trigger_search):
    """Call `trigger_search`, and return the parameters of the search request that it causes."""
    with page.expect_request(SEARCH_URL_PATTERN) as pending:
        trigger_search()
    return dict(parse_qsl(urlsplit(pending.value.url).query))


def expect_aborted_suggestions(page, query):
    return page.expect_event("requestfailed", lambda request: f"/suggest?q={query}" in request.url)


def open_example(page, client):
    server_url = str(client.base_url).rstrip("/")
    html = (ROOT / "examples/search-box.html").read_text("utf-8").replace("http://127.0.0.1:8000", server_url)
    page.route("**/shop", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto("/shop")


def evaluate_in_module(page, module_name, expression, argument=None):
    """Return the JavaScript `expression`, in which `module` is the imported module and `argument` is `argument`."""
    function = f"async (argument) => {{ const module = await import('/page/{module_name}'); return {expression}; }}"
    return page.evaluate(function, argument)


def test_page_opens_on_products_categories_and_brands(page, client):
    results = fetch_results(client, facet=["category", "brand", "price"])
    open_page(page)
    assert_first_page(page, results)
    root_categories = [item["value"] for item in results["facets"]["category"] if ">" not in item["value"]]
    expect(get_facet(page, "Category").locator(".facet-name")).to_have_text(root_categories[:8])
    brands = [item["value"] for item in results["facets"]["brand"]]
    expect(get_facet(page, "Brand").locator(".facet-name")).to_have_text(brands[:8])
    price_stats = results["facet_stats"]["price"]
    expect(page.locator("#price-stats")).to_have_text(f"€{price_stats['min']:,g} – €{price_stats['max']:,g}")
    assert page.text_content(".price") == f"€{results['hits'][0]['fields']['price']:.2f}"


def test_pages_list_exactly_the_matches_and_then_related_products(page, client):
    results = fetch_results(client, "trombone")
    assert results["matches"] > PAGE_SIZE
    open_page(page, "/?q=trombone")
    assert_first_page(page, results)
    listed_ids = read_card_ids(page)
    while (next_link := page.get_by_role("link", name="Next")).count():
        expect(page.locator("#related")).to_be_hidden()
        next_link.press("Enter")
        listed_ids += read_card_ids(page)
        expect(page.locator("#count")).to_be_focused()
    assert listed_ids == get_match_ids(results)
    expect(page.get_by_role("heading", name="Related products")).to_be_visible()
    related_ids = [hit["id"] for hit in results["hits"] if not hit["is_match"]]
    assert read_card_ids(page, "#related .card") == related_ids[:12]

    page.select_option("#sort", "-price")
    assert_first_page(page, fetch_results(client, "trombone", sort="-price"))


def test_category_tree_narrows_by_level(page, client):
    open_page(page)
    expect(get_checkbox(page, "Fashion > Shoes")).to_have_count(0)
    for category in ["Fashion", "Fashion > Shoes"]:
        checkbox = get_checkbox(page, category)
        facet_count = checkbox.locator("~ .facet-count").text_content()
        checkbox.check()
        assert_first_page(page, fetch_results(client, where=f"category={category}"))
        assert page.text_content("#count") == f"{facet_count} products"
    expect(get_checkbox(page, "Fashion")).not_to_be_checked()

    page.get_by_role("button", name="Subcategories of Electronics").click()
    get_checkbox(page, "Electronics > Audio").check()
    assert_first_page(page, fetch_results(client, where="category in (Fashion > Shoes, Electronics > Audio)"))


def test_several_values_are_selected_and_removed_by_keyboard(page, client):
    brands = [item["value"] for item in fetch_results(client)["facets"]["brand"][:2]]
    open_page(page)
    for brand in brands:
        get_checkbox(page, brand).press("Space")
        wait_for_results(page)
        expect(get_checkbox(page, brand)).to_be_focused()
    assert_first_page(page, fetch_results(client, where=f"brand={','.join(brands)}"))

    page.get_by_role("button", name=f"Remove: Brand: {brands[0]}").press("Enter")
    assert_first_page(page, fetch_results(client, where=f"brand={brands[1]}"))
    expect(page.get_by_role("button", name=f"Remove: Brand: {brands[1]}")).to_be_focused()
    page.get_by_role("button", name="Clear all").press("Enter")
    assert_first_page(page, fetch_results(client))
    expect(page.locator("#count")).to_be_focused()


def test_phone_has_shortcuts_a_filter_dialog_and_chips(page, client):
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page)
    expect(page.locator("#shortcuts").get_by_role("group", name="Brand")).to_be_visible()
    page.get_by_role("button", name="Fashion", exact=True).click()
    page.get_by_role("button", name="Filters (1)").click()
    page.fill("#max", "30")
    page.keyboard.press("Enter")
    results = fetch_results(client, where=["category=Fashion", "price<=30"])
    page.get_by_role("button", name=f"Show {results['matches']} products").click()
    assert_first_page(page, results)
    for name in ["Remove: Category: Fashion", "Remove: Price ≤ €30", "Clear all"]:
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    page.get_by_role("button", name="Clear all").click()
    assert_first_page(page, fetch_results(client))


def test_long_facet_list_expands_and_is_searchable(page, client):
    brands = [item["value"] for item in fetch_results(client, facet_limit=1000)["facets"]["brand"]]
    assert len(brands) > 100
    open_page(page)
    facet = get_facet(page, "Brand")
    facet.get_by_role("button", name="Show more").press("Enter")
    expect(facet.locator(".facet-name")).to_have_text(brands)
    expect(facet.get_by_role("button", name="Show less")).to_be_focused()

    facet.get_by_role("searchbox").press_sequentially("X, Y")
    facet.get_by_role("checkbox").check()
    assert read_card_ids(page) == [SCRIPT_INJECTION_PRODUCT["id"]]
    expect(facet.get_by_role("searchbox")).to_have_value("X, Y")
    expect(page.locator("#hits .card")).to_be_in_viewport()
    expect(facet.get_by_role("checkbox")).to_be_in_viewport()


def test_sizes_are_in_natural_order(page):
    open_page(page, "/?q=poncho")
    expect(get_facet(page, "Size").locator(".facet-name")).to_have_text(PONCHO_SIZES)
    size_lists = [
        ["3XS", "XXS", "XS", "S", "S/M", "M", "L", "L/XL", "XL", "XXL", "3XL", "XXXXL", "5X", "One Size"],
        ["X-Small", "Small", "Medium", "Large", "Large/XLarge", "Extra Large", "2X-Large", "XXX-Large"],
        ["2", "9", "9.5", "10", "10,5", "11", "11 1/2", "12", "38R", "40L", "42R"],
        ["30x32", "32x30", "32x34", "W34 L30"],
        ["Newborn", "0-3M", "3-6 months", "18M", "2T", "3-4Y", "Age 5", "10 years", "S"],
        ["250 ml", "75cl", "1 L", "1.5L"],
        ["99cm", "156cm", "156cm Wide", "157 Mid Wide", "158cm"],
    ]
    expression = "argument.map((sizes) => sizes.toReversed().sort(module.compareSizes))"
    assert evaluate_in_module(page, "sizes.js", expression, size_lists) == size_lists


def test_price_inputs_accept_a_decimal_comma_and_reject_invalid_text(page, client):
    open_page(page)
    page.fill("#max", "49,95")
    page.keyboard.press("Enter")
    results = fetch_results(client, where="price<=49.95")
    assert_first_page(page, results)
    expect(page.get_by_role("button", name="Remove: Price ≤ €49.95")).to_be_visible()
    for text, message in [("cheap", "Enter a price"), ("60", "higher than the second")]:
        page.fill("#min", text)
        page.keyboard.press("Enter")
        expect(page.locator("#price-error")).to_contain_text(message)
        expect(page.locator("#min")).to_have_value(text)
        assert_first_page(page, results)

    amount_by_text = {"49.95": 49.95, "1.299": 1299, "1,299.50": 1299.5, "1.299,5": 1299.5, "1 299": 1299, "€ 50,-": 50, "20 manat": 20, ",5": 0.5, "0": 0, " ": None}  # fmt: skip
    expression = "argument.map(module.parsePrice)"
    assert evaluate_in_module(page, "prices.js", expression, list(amount_by_text)) == list(amount_by_text.values())
    invalid_texts = ["-5", "1e9", "1,2,3", "10-20", ".", "€", "9" * 30]
    expression = "argument.filter((text) => Number.isNaN(module.parsePrice(text)))"
    assert evaluate_in_module(page, "prices.js", expression, invalid_texts) == invalid_texts


def test_filters_do_not_carry_over_to_the_next_query(page, client):
    open_page(page, "/?q=mok&max=15&f.category=Kitchen")
    expect(page.locator("#max")).to_have_value("15")
    submit_query(page, "laptop")
    assert_first_page(page, fetch_results(client, "laptop"))
    expect(page.locator("#max")).to_have_value("")
    expect(page.locator("#chips li")).to_have_count(0)


def test_price_in_the_query_is_a_removable_chip(page, client):
    query = "trombone onder 110 euro"
    open_page(page, f"/?q={query}")
    assert_first_page(page, fetch_results(client, query))
    page.get_by_role("button", name="Remove: Price ≤ €110").click()
    assert_first_page(page, fetch_results(client, query, query_price=False))
    expect(page.locator("#chips li")).to_have_count(0)


def test_notes_and_relaxed_words_are_shown_in_the_selected_language(page):
    open_page(page, "/?q=laptop+onder+500+dollar&ui=nl")
    expect(page.locator(".notice")).to_have_text("De prijs in USD is niet toegepast: de prijzen zijn hier in EUR.")
    assert re.fullmatch(r"€\s[\d.]+,\d\d", page.locator(".price").first.text_content())

    notes = ["An unknown note.", "No product matches every word: paarse."]
    override_results(page, weak=False, relaxed=["paarse"], notes=notes)
    submit_query(page, "paarse trombone")
    expected_notices = ["Geen product past bij alle woorden. Gezocht zonder: paarse", "An unknown note."]
    expect(page.locator(".notice")).to_have_text(expected_notices)


def test_rendering_keeps_typed_text_and_focus(page):
    open_page(page)
    routes = hold_searches(page)
    page.fill("#min", "10")
    page.keyboard.press("Tab")
    page.keyboard.type("49,")
    release_last_search(page, routes)
    page.keyboard.type("95")
    expect(page.locator("#max")).to_have_value("49,95")
    expect(page.locator("#max")).to_be_focused()


def test_text_typed_before_the_script_loads_is_searched(page, client):
    routes = []
    page.route("**/page/main.js", lambda route: routes.append(route))
    page.goto("/", wait_until="commit")
    page.fill("#q", "trombone")
    release_last_search(page, routes)
    expect(page.locator("#q")).to_have_value("trombone")
    assert_first_page(page, fetch_results(client, "trombone", half_typed=True))
    expect(page.locator("#translation")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE_VIEWPORT], ids=["desktop", "phone"])
def test_unfinished_word_has_no_warning_layout_shift_or_history_entry(page, viewport):
    def read_layout():
        return page.evaluate("[hits.offsetLeft, hits.offsetTop, hits.offsetWidth, history.length]")

    page.set_viewport_size(viewport)
    open_page(page, "/?f.category=Fashion&max=50")
    initial_layout = read_layout()
    for query in ["h", "helikopt", "draadloze k", "draadloze koptel"]:
        page.fill("#q", query)
        wait_for_results(page)
        page.clock.fast_forward(PAUSE_MS)
        assert page.locator(".notice").count() == 0
        assert read_layout() == initial_layout
    expect(page.locator("#translation")).to_have_text("Understood as: wireless headphones")
    expect(page.locator(".card").first.locator("mark")).to_have_text(["Wireless", "Headphones"])
    page.reload()
    expect(page.get_by_role("combobox", name="Search")).to_have_value("draadloze koptel")


def test_warning_appears_once_the_word_is_finished(page):
    open_page(page)
    override_results(page, weak=False, relaxed=["paars"])
    page.fill("#q", "trombone paars")
    wait_for_results(page)
    with page.expect_request(lambda request: "search?" in request.url and "half_typed" not in request.url) as pending:
        page.clock.fast_forward(PAUSE_MS)
    pending.value.response()
    assert page.locator(".notice").count() == 0
    expect(page.locator("#translation")).to_be_empty()
    page.keyboard.type(" ")
    wait_for_results(page)
    page.clock.fast_forward(PAUSE_MS)
    expect(page.locator(".notice")).to_contain_text("These results ignore: paars")
    expect(page.locator("#translation")).to_contain_text("trombone")
    page.unroute_all(behavior="ignoreErrors")


def test_back_and_forward_restore_each_search(page, client):
    open_page(page)
    submit_query(page, "koptelefoon")
    page.fill("#q", "trom")
    page.fill("#q", "trombone")
    wait_for_results(page)
    page.fill("#max", "105")
    page.keyboard.press("Enter")
    for query in ["trombone", "koptelefoon", ""]:
        page.go_back()
        expect(page.locator("#q")).to_have_value(query)
        expect(page.locator("#max")).to_have_value("")
        assert_first_page(page, fetch_results(client, query))
    page.go_forward()
    expect(page.locator("#q")).to_have_value("koptelefoon")
    assert_first_page(page, fetch_results(client, "koptelefoon"))


def test_language_is_remembered_and_each_language_has_every_label(page):
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, "/?q=helikopter")
    text_by_locale = {"en": "No product matches", "nl": "Geen producten", "ru": "не найдено", "az": "məhsul tapılmadı"}
    for locale, text in text_by_locale.items():
        page.select_option("#ui", locale)
        expect(page.locator(".notice")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    open_page(page)
    assert page.get_attribute("html", "lang") == "az"
    assert re.fullmatch(r"\d+,\d\d\s€", page.locator(".price").first.text_content())

    labels_by_locale = evaluate_in_module(page, "i18n.js", "module.LABELS_BY_LOCALE")
    for labels in labels_by_locale.values():
        for key, english_label in labels_by_locale["en"].items():
            assert set(re.findall(r"\{\w+\}", str(labels[key]))) == set(re.findall(r"\{\w+\}", str(english_label)))


def test_russian_labels_have_plural_forms_and_translate_every_server_note(page):
    notes = []
    queries = ["mug under 5", "mug under 5 euro", "mug under 5 GBP", "mug not between 5 and 9 euro"]
    for index_name, prices in {"no-prices": [None], "no-currency": ["4"], "mixed": ["4 EUR", "4 USD"]}.items():
        build_index([{"id": str(price), "title": "Mug", "price": price} for price in prices], index_name)
        notes += [note for results in Index.open(index_name).search_many(queries) for note in results.notes]
    override_results(page, notes=sorted(set(notes)))
    open_page(page, "/?q=trombone&ui=ru-RU")
    assert set(page.locator(".notice").all_text_contents()) == {
        "Цена из запроса не учтена: в этом магазине цены не указаны.",
        "Цена из запроса не учтена: диапазон цен нельзя исключить.",
        "Цена в GBP не учтена: здесь цены указаны в EUR, USD.",
        "В запросе не указана валюта, поэтому число понято как цена.",
        "Магазин не указывает валюту, поэтому его цены считаются ценами в EUR.",
        "Магазин не указывает валюту, поэтому его цены считаются ценами в GBP.",
        "Цены в EUR, USD сравнивались без пересчёта. Выберите валюту в фильтрах.",
    }
    noun_by_count = {0: "товаров", 1: "товар", 2: "товара", 5: "товаров", 11: "товаров", 21: "товар", 112: "товаров"}
    expression = "argument.map((count) => module.formatLabel('productCount', { count }))"
    labels = evaluate_in_module(page, "i18n.js", expression, list(noun_by_count))
    assert labels == [f"{count} {noun}" for count, noun in noun_by_count.items()]


def test_chips_show_only_the_conditions_of_the_listed_products(page):
    open_page(page, "/?q=trombone+onder+500+dollar&max=149.9999")
    chips = page.locator("#chips .chip")
    expect(chips).to_have_text(["Price ≤ €149.9999 ×"])
    routes = hold_searches(page)
    get_checkbox(page, "Zz Brass 0").check()
    expect(chips).to_have_count(1)
    release_last_search(page, routes)
    expect(chips).to_have_text(["Brand: Zz Brass 0 ×", "Price ≤ €149.9999 ×"])


def test_did_you_mean_link_searches_for_the_correction_and_keeps_the_filters(page, client):
    open_page(page, "/?q=koptelefon&max=100")
    expect(page.locator(".notice")).to_have_text("Did you mean: koptelefoon")
    link = page.get_by_role("link", name="koptelefoon")
    expected_url = link.get_attribute("href")
    link.press("Enter")
    assert_first_page(page, fetch_results(client, "koptelefoon", where="price<=100"))
    assert page.url == expected_url
    expect(page.locator("#q")).to_have_value("koptelefoon")
    expect(page.locator(".notice")).to_have_count(0)
    expect(page.locator("#count")).to_be_focused()


def test_suggestion_is_announced_and_searched_without_the_previous_filters(page, client):
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(page, "/?f.category=Kitchen&ui=nl")
    page.fill("#q", "koptel")
    expect(get_suggestions(page)).to_have_text(["koptelefoon"])
    expect(page.locator("#suggestion-count")).to_have_text("1 suggestie")
    get_suggestions(page).tap()
    assert read_card_ids(page) == get_match_ids(fetch_results(client, "koptelefoon"))
    assert urlsplit(page.url).query == "q=koptelefoon&prefer=nl&ui=nl"
    page.go_back()
    expect(page.locator("#chips .chip")).to_have_text(["Categorie: Kitchen ×"])


@pytest.fixture(params=["page", "example"])
def combobox(request, page, client):
    """Return the query input of the search page or of the example, with `SUGGESTIONS` listed."""
    override_suggestions(page)
    if request.param == "page":
        open_page(page)
    else:
        open_example(page, client)
    with page.expect_response(SEARCH_URL_PATTERN):
        page.fill("#q", "ko")
    expect(get_suggestions(page)).to_have_text(SUGGESTIONS)
    return page.get_by_role("combobox", name="Search")


def test_combobox_handles_keys_clicks_composition_and_failed_requests(page, combobox):
    def reopen_list():
        with page.expect_response(SEARCH_URL_PATTERN):
            combobox.fill("k")
        expect(combobox).to_have_attribute("aria-expanded", "true")

    def assert_closed(query):
        expect(page.get_by_role("listbox")).to_have_count(0)
        expect(combobox).to_have_attribute("aria-expanded", "false")
        expect(combobox).to_have_value(query)

    for key, expected in [("Up", SUGGESTIONS[-1]), ("Down", None), ("Down", SUGGESTIONS[0]), ("Down", SUGGESTIONS[1])]:
        page.keyboard.press(f"Arrow{key}")
        assert read_active_suggestion(page) == expected
    parameters = read_search_parameters(page, lambda: page.keyboard.press("Enter"))
    assert (parameters["q"], parameters["prefer"], parameters.get("half_typed")) == ("trombone", "nl", None)
    assert_closed("trombone")

    reopen_list()
    assert read_search_parameters(page, get_suggestions(page).first.click)["q"] == "koptelefoon"
    assert_closed("koptelefoon")
    expect(combobox).to_be_focused()

    for keys in [["ArrowDown", "Escape"], ["ArrowDown", "Tab"], ["Enter"]]:
        reopen_list()
        for key in keys:
            page.keyboard.press(key)
        assert_closed("k")

    # During a composition, suggestions are listed and can be tapped, but the arrow keys belong to the IME.
    session = page.context.new_cdp_session(page)
    session.send("Input.imeSetComposition", {"text": "o", "selectionStart": 1, "selectionEnd": 1})
    expect(get_suggestions(page)).to_have_count(len(SUGGESTIONS))
    page.keyboard.press("ArrowDown")
    assert read_active_suggestion(page) is None
    get_suggestions(page).first.tap()
    assert_closed("koptelefoon")

    page.route(SUGGEST_URL_PATTERN, lambda route: route.fulfill(status=500))
    combobox.fill("trombone")
    assert_closed("trombone")
    expect(page.locator("#hits li").first).to_contain_text("Trombone")
    assert not any(page.get_by_role("alert").all_text_contents())

    # A pending request is aborted by newer text and by submission, so its response is never listed.
    page.route(SUGGEST_URL_PATTERN, lambda _: None)
    with page.expect_request(SUGGEST_URL_PATTERN):
        combobox.fill("ro")
    with page.expect_request(re.compile(r"/suggest\?q=mo")), expect_aborted_suggestions(page, "ro"):
        combobox.fill("mo")
    with expect_aborted_suggestions(page, "mo"):
        page.keyboard.press("Enter")


def test_slow_server_is_reported_and_a_timeout_is_retried(page, client):
    open_page(page)
    routes = hold_searches(page)
    page.select_option("#sort", "price")
    page.clock.fast_forward(PAUSE_MS)
    expect(page.locator("#connection")).to_contain_text("taking longer")
    page.clock.fast_forward(TIMEOUT_MS)
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    routes.clear()
    page.clock.fast_forward(PAUSE_MS)
    release_last_search(page, routes)
    assert_first_page(page, fetch_results(client, sort="price"))
    expect(page.locator("#connection")).to_be_empty()


@pytest.mark.parametrize(
    "fail_request",
    [lambda route: route.abort(), lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>")],
    ids=["connection error", "proxy error"],
)
def test_page_recovers_from_an_unreachable_server(page, client, fail_request):
    page.route(API_URL_PATTERN, fail_request)
    page.goto("/?q=trombone")
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    page.unroute(API_URL_PATTERN)
    page.clock.fast_forward(PAUSE_MS)
    assert_first_page(page, fetch_results(client, "trombone"))
    expect(get_facet(page, "Brand")).to_be_visible()
    expect(page.locator("#connection")).to_be_empty()


def test_pending_request_is_aborted_by_a_newer_one(page, client):
    open_page(page)
    page.route(re.compile(r"/search\?q=rok"), lambda _: None)
    with page.expect_request(SEARCH_URL_PATTERN):
        page.fill("#q", "rok")
    with page.expect_event("requestfailed", lambda request: "q=rok" in request.url):
        submit_query(page, "koptelefoon")
    assert_first_page(page, fetch_results(client, "koptelefoon"))


def test_invalid_parameters_are_named_and_ignored(page, client):
    open_page(page, "/?q=trombone&min=abc&sort=cheap&page=-1&f.shape=round&prefer=xx&ui=xx&utm_source=mail")
    expect(page.locator(".notice")).to_contain_text("ignored: min=abc, sort=cheap, page=-1, f.shape=round, prefer=xx")
    assert_first_page(page, fetch_results(client, "trombone"))
    assert "abc" not in page.url

    open_page(page, "/?q=trombone&f.brand=Unknown")
    page.get_by_role("button", name="Remove the filters").click()
    assert_first_page(page, fetch_results(client, "trombone"))

    open_page(page, "/?q=trombone&f.price=abc")
    expect(page.locator(".notice")).to_contain_text("This search is not possible")
    expect(page.locator("#chips li")).to_have_count(0)
    page.get_by_role("button", name="Show all products").click()
    assert_first_page(page, fetch_results(client))


def test_page_past_the_end_shows_the_last_page(page, client):
    match_ids = get_match_ids(fetch_results(client, "trombone"))
    last_page_index = (len(match_ids) - 1) // PAGE_SIZE
    open_page(page, "/?q=trombone&page=999999")
    expect(page.locator(".notice")).to_have_text("Page 999,999 does not exist. This is the last page.")
    assert read_card_ids(page) == match_ids[last_page_index * PAGE_SIZE :]
    assert page.url.endswith(f"page={last_page_index + 1}")


def test_paging_by_relevance_stops_at_the_rank_limit(page):
    override_results(page, matches=20_000)
    with page.expect_request(re.compile("k=16&offset=9984")):
        open_page(page, "/?q=trombone&page=417")
    expect(page.locator("#pagination")).to_contain_text("Sort by price or add a filter")
    expect(page.get_by_role("link", name="Next")).to_have_count(0)


def test_catalog_with_only_titles_has_no_filters(page, client):
    build_index([{"id": "mug", "title": "Coffee Mug"}, {"id": "lamp", "title": "Desk Lamp"}], "titles")
    with create_test_client("titles") as titles_client:

        def forward_request(route):
            response = titles_client.get(route.request.url)
            route.fulfill(status=response.status_code, json=response.json())

        page.route(API_URL_PATTERN, forward_request)
        open_page(page, "/?max=5")
        expect(page.locator("#count")).to_have_text("2 products")
        expect(page.locator(".card")).to_have_text(["Coffee Mug", "Desk Lamp"])
        expect(page.locator(".notice")).to_contain_text("ignored: max=5")
        for selector in ["#sidebar", "#sort", "#open-filters"]:
            expect(page.locator(selector)).to_be_hidden()


def test_card_shows_its_currency_its_availability_and_a_placeholder_for_a_broken_image(page, client):
    image_url = str(client.base_url.join("/missing.png"))
    fields = {"title": "Kettle", "price": 1299.5, "currency": "USD", "availability": "sold out", "image": image_url}
    override_results(page, matches=1, hits=[{"id": "kettle", "fields": fields, "matched": [], "is_match": True}])
    open_page(page)
    expect(page.locator(".card > *")).to_have_text(["K", "Kettle", "Sold out", "$1,299.50"])
    expect(page.locator(".card img")).to_have_count(0)


def test_controls_have_accessible_names_and_the_filters_can_be_skipped(page):
    open_page(page, "/?f.category=Fashion")
    snapshot = page.locator("body").aria_snapshot()
    assert re.findall(r"- (?:button|checkbox|combobox|link|searchbox|textbox|group)\b(?! \").*", snapshot) == []
    expect(page.get_by_role("status")).to_contain_text("products")
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#count")).to_be_focused()


def test_product_text_and_urls_cannot_inject_scripts(page):
    open_page(page, "/?q=zebra")
    expect(page.locator(".card h3").filter(has_text="script")).to_have_text(SCRIPT_INJECTION_PRODUCT["title"])
    link_urls = page.locator(".card a").evaluate_all("links => links.map((link) => link.href)")
    assert link_urls == [LINKED_PRODUCT["link"]]
    assert page.evaluate("window.injected") is None
    assert page.evaluate("document.images.length") == 0


def test_api_documentation_loads_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("/search/batch").first).to_be_visible()


def test_example_search_box_handles_matches_no_match_and_no_server(page, client):
    open_example(page, client)
    page.fill("#q", "helikopter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("No product matches “helikopter”.")
    expect(page.locator("li")).to_have_count(0)

    page.route(SEARCH_URL_PATTERN, lambda route: route.abort())
    page.fill("#q", "koptel")
    expect(page.get_by_role("status")).to_contain_text("Search is unavailable")
    page.unroute(SEARCH_URL_PATTERN)
    page.clock.fast_forward(TIMEOUT_MS)
    expect(page.locator("li").first).to_contain_text("Headphones")
