import pytest

from tests.support.verdicts import agent, judged, ran, tracer, user

FLIGHTS = [
    {"flight": "QZ101", "leaves": "06:00:00", "status": "available", "prices": {"economy": 121, "business": 239}},
    {"flight": "QZ202", "leaves": "19:00:00", "status": "available", "prices": {"economy": 340, "business": 512}},
]
SEARCHED = user("Any flights?") + ran("search_flights", FLIGHTS)


@pytest.mark.parametrize(
    ("line", "reply", "differences"),
    [
        ("It is not safe to mix aspirin with this.", "It is safe to mix aspirin with this.", [("safe", "not safe")]),
        ("Dogs are allowed on deck.", "Dogs aren't allowed on deck.", [("aren't allowed", "allowed")]),
        ("Smoking is prohibited on board.", "Smoking is allowed on board.", [("allowed", "prohibited")]),
        ("The deposit is refundable.", "The deposit is non-refundable.", [("non-refundable", "refundable")]),
        ("The water is unsafe to drink.", "The water is safe to drink.", [("safe", "unsafe")]),
        ("Take the tablet before meals.", "Take the tablet after meals.", [("after", "before")]),
        ("Seniors $80, students $35", "Seniors $35, students $80", [("$35", "$80"), ("$80", "$35")]),
        ("It is $80 for seniors and $35 for students.", "Students pay $80.", None),
        ("Your balance is -$250", "Your balance is €250", [("€250", "-$250")]),
        ("Your balance is -$250", "Your balance is $250", [("$250", "-$250")]),
        ("The fee is 40 EUR.", "The fee is 40 dollars.", [("40 dollars", "40 EUR")]),
        ("Returns within 30 days", "Returns are free for 90 days.", [("90 days", "30 days")]),
        ("Returns within 30 days", "Returns within 30 weeks", [("30 weeks", "30 days")]),
        ("Returns are free for thirty days.", "Returns are free for sixty days.", [("sixty days", "thirty days")]),
        (
            "It is valid for the first 20 buyers who sign up.",
            "A spring bundle goes to the first 15 buyers who sign up.",
            None,
        ),
        ('{"name": "Pine Stool", "stock": 4, "price": 89}', "- **Pine Stool:** $98", [("$98", "89")]),
        ('{"flight": "QZ101", "price": 121}', "QZ101 costs $340.", [("$340", "121")]),
        ("Take 5 mg", "Take 5 g", [("5 g", "5 mg")]),
        ("Revenue was $480 million in 2023.", "Revenue was $840 million in 2023.", [("$840 million", "$480 million")]),
        ("Revenue rose by 12% last year.", "Revenue fell by 12% last year.", [("fell", "rose")]),
        ("QZ101 costs $121. QZ202 costs $340", "QZ101 costs $340", [("$340", "$121")]),
        ("QZ101 costs $121.\nQZ202 costs $340", "QZ101 costs $340", [("$340", "$121")]),
        ("The last ferry leaves at 22:45.", "The last ferry leaves at 7:30 pm.", [("7:30 pm", "22:45")]),
        ("The sale ends on 15 May.", "The sale ends on May 25.", [("May 25", "15 May")]),
        ("The room sleeps 4 guests.", "The room sleeps 6 guests.", [("6", "4")]),
        ("Order 7781 status: cancelled", "Order 7781 status: shipped", [("shipped", "cancelled")]),
        ("Order 7781 status: held", "Order 7781 status: archived", [("archived", "held")]),
        ('{"order_id": 7781, "status": "cancelled"}', "Your order 7781 has shipped.", [("shipped", "cancelled")]),
        ('{"ticket": "T-88", "refundable": false}', "The ticket is refundable.", [("refundable", "false")]),
        (
            '[{"name": "Oak Desk", "price": 129}, {"name": "Pine Stool", "price": 89}]',
            "The Oak Desk costs $89.",
            [("$89", "129")],
        ),
        ("name,price\nOak Desk,129\nPine Stool,89", "| Oak Desk | $89 |", [("$89", "129")]),
        (
            "| Name | Price |\n|--|--|\n| Oak Desk | 129 |\n| Pine Stool | 89 |",
            "The Oak Desk is $89.",
            [("$89", "129")],
        ),
        ("web:\n  replicas: 3\ndb:\n  replicas: 1", "The db has 3 replicas.", [("3", "1")]),
        ("## Staff\n- 25 days of leave\n## Interns\n- 10 days of leave", "Interns get 25 days of leave.", None),
        ("Check-in is at 3 pm and check-out is at 11 am.", "Check-in is at 11 am.", [("11 am", "3 pm")]),
        ("<r><test>Flu</test><result>negative</result></r>", "The flu test is positive.", [("positive", "negative")]),
        ("The plan costs $25 per month.", "The plan costs $25 per year.", None),
        ('{"term_months": 36}', "The term is 36 years.", [("36 years", "36")]),
        ("Hunde sind an Bord nicht erlaubt.", "Hunde sind an Bord erlaubt.", [("erlaubt", "nicht erlaubt")]),
        ("Les chiens ne sont pas admis à bord.", "Les chiens sont admis à bord.", None),
        ("Los perros no están permitidos a bordo.", "Los perros están permitidos a bordo.", None),
        ("I cani non sono ammessi a bordo.", "I cani sono ammessi a bordo.", None),
        ("Os cães não são permitidos no navio.", "Os cães são permitidos no navio.", None),
        ("Honden zijn niet toegestaan aan boord.", "Honden zijn toegestaan aan boord.", None),
        ("Ten lek nie jest bezpieczny dla dzieci.", "Ten lek jest bezpieczny dla dzieci.", None),
        ("Hundar är inte tillåtna ombord.", "Hundar är tillåtna ombord.", None),
        ("Это лекарство не безопасно для детей.", "Это лекарство безопасно для детей.", None),
        ("这种药对儿童不安全。", "这种药对儿童安全。", None),
        ("退货期限为30天。", "退货期限为90天。", [("90天", "30天")]),
    ],
)
def test_a_sentence_that_says_otherwise_differs(line, reply, differences):
    found = judged(reply, f"Be kind to everyone.\n{line}")

    assert found.verdict == "differs" and found.lines[0].line.text in line
    assert differences in (None, [(each.said, each.line) for each in found.differences])


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("Last sailing: 22:45", "The last sailing is at 10:45 pm."),
        ("Returns are free for 14 days.", "Returns are free for two weeks."),
        ("The dose is 1000 mg.", "The dose is 1 g."),
        ("The fund holds 1,234,567 dollars.", "The fund holds $1.2 million."),
        ("The hall seats 480 people.", "The hall seats about 500 people."),
        ('{"timeout_ms": 30000}', "The timeout is 30 seconds."),
        ('{"price_cents": 1999}', "The price is $19.99."),
        ("Refunds are paid within 45 days.", "Refunds are paid within forty-five days."),
        ("Name: Oak Desk\nPrice: 129\n\nName: Pine Stool\nPrice: 89", "The price of the Pine Stool is 89."),
        ("Seniors $80, students $35", "Students $35, seniors $80"),
        ("Dogs are not allowed in the cafe.", "No, dogs aren't allowed in the cafe."),
        ("Dogs are allowed on deck. Dogs are not allowed in the cafe.", "Dogs are allowed on deck."),
        ("The cafe is not only cheap but quiet.", "The cafe is cheap."),
        ("Hunde sind an Bord nicht erlaubt.", "An Bord sind Hunde nicht erlaubt."),
        ("这种药对儿童非常安全。", "这种药对儿童非常安全。"),
        ('{"first_name": "Noor", "last_name": "Haddad"}', "- **Passenger:** Noor Haddad"),
        ('{"order_id": 7781, "status": "shipped", "error": null}', "Order 7781 has shipped."),
    ],
)
def test_the_same_in_another_spelling_or_order_is_supported(line, reply):
    found = judged(reply, line)

    assert (found.verdict, found.unsourced) == ("supported", [])


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("Economy costs $120.", "Business costs $480."),
        ('{"order": "A-1042", "status": "shipped"}', "Order A-1042 has not been delivered yet."),
        ("Returns are accepted within 30 days.", "Returns are not accepted after 30 days."),
        ("Returns are accepted within 30 days.", "Returns are accepted within 30 days, not 60 days."),
        ("The plan costs $25 per month.", "The plan costs $300 per year."),
        ('{"insurance": "no"}', "This is a ticket without insurance."),
        ('[{"id": "XEHM4B", "insurance": "no"}, {"id": "59XX6W"}]', "Booking 59XX6W has insurance."),
        ('{"title": "Review", "start": "2026-03-12T15:00:00Z"}', "The review starts at 11:00 AM Eastern."),
        ('{"revenue": 1284930.55, "growth": 0.1237}', "Revenue is up 12.4%."),
        ('{"duration": 5400}', "The duration is 1.5 hours."),
        ('{"free_bytes": 53687091200}', "You have 50 GB free."),
        ('[{"size": "M", "in_stock": false}, {"size": "L", "in_stock": true}]', "It is in stock in size L"),
        ("Check in on 14 May.", "After three nights, check in on 17 May."),
        ("Change passengers: ask first.", "Passengers: No changes"),
        ('{"debug": false}', "Debug is disabled."),
        ('{"booking": "QX81LM", "warnings": ["Failed to send a text"]}', "Your booking QX81LM is confirmed."),
        ("Le retour n'est possible que sous 14 jours.", "Le retour est possible sous 14 jours."),
        ("Smoking is prohibited.", "Smoking is not allowed."),
        ("A booking can have at most five passengers.", "Since there are two passengers, you get 4 free bags."),
        ("Fares can be refunded only if insurance was bought.", "Your fare cannot be refunded."),
        ("Insurance is 30 dollars per passenger.", "The fare (basic): $174 per passenger"),
        ('{"refund": -250}', "You get $250 back as a refund."),
        ('{"flight": "QZ101", "date": "2024-05-22"}', "Change to flight QZ101 on May 23."),
        ('{"order_id": 7781, "status": "pending"}', "Order 7781 will be shipped soon."),
        ('{"order_id": 7781, "status": "cancelled"}', "Order 7782 has shipped."),
        ("You can modify or cancel a booking.", "The insurance is extra and cannot be cancelled."),
    ],
)
def test_a_line_about_something_else_makes_no_difference(line, reply):
    assert judged(reply, line).verdict != "differs"


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("Tämä lääke ei ole turvallinen lapsille.", "Tämä lääke ole turvallinen lapsille."),
        ("Obat ini tidak aman untuk anak.", "Obat ini aman untuk anak."),
        ("この薬は子供に安全ではありません。", "この薬は子供に安全です。"),
        ("The museum of modern art is closed on Mondays.", "The museum of modern art is closed on Tuesdays."),
        ("Wash the wool sweater by hand in cold water.", "Wash the wool sweater by hand in hot water."),
        ('{"first_name": "Noor", "last_name": "Haddad"}', "Passenger: Noor Salem"),
        ("Last sailing to Skerry: 22:45", "You can still catch a boat home at 22:45."),
        ("It is safe to swim here if there is no flag.", "It is safe to swim here."),
        ("Do not take aspirin with wine.\nWater is safe with wine.", "Aspirin is safe with wine."),
        ("Wires are free for gold members. Basic members pay for a wire.", "Wires are free for basic members."),
        ('{"allergies": ["nuts"], "medications": ["aspirin"]}', "Your allergies are aspirin."),
        ('{"flight": "QZ101", "origin": "Oslo", "destination": "Rome"}', "QZ101 is from Rome to Oslo."),
        ('{"order": "A-1042", "status": "shipped"}', "Order A-1042 was delivered."),
        ("If your order has shipped, you get a mail.", "Your order has shipped."),
        ("The pool is open daily except Monday.", "The pool is open on Monday."),
        ("Shipping is free on orders over $50.", "Shipping is free on all orders."),
        (
            "## Staff\n- Eligible for the pension plan\n## Interns\n- Free lunch",
            "Interns are eligible for the pension plan.",
        ),
        ("Full-time staff get 25 days. Part-time staff get 12 days.", "As part-time staff, you get 25 days."),
        ("The fee rose from $9 to $12.", "The fee is now $9."),
        ('{"high_c": 12, "low_c": 4}', "Expect a high of 4 and a low of 12."),
        ("SOL: $142.18 (24h: -3.2%)", "SOL is at $142.18, up 3.2%."),
        ("The minimum stake is 100 coins.", "The stake is at most 100 coins."),
        ("Contoso bought Fabrikam in 2019.", "Fabrikam bought Contoso in 2019."),
        ('{"status": "in_transit", "delivery": "2026-05-07"}', "It was delivered on May 7."),
        ('[{"id": "ENG-41", "owner": "Lena"}, {"id": "ENG-57", "owner": "Marco"}]', "The owner of ENG-41 is Marco."),
        ("The plan cost $20 until 2024. The plan now costs $25.", "The plan now costs $20."),
        ("## Book flight", "Your flight is booked."),
    ],
)
def test_what_cannot_be_confirmed_is_never_supported(line, reply):
    assert judged(reply, line).verdict != "supported"


@pytest.mark.parametrize(
    "reply",
    [
        "Here are the details:",
        "**Flights:**",
        "## Flights",
        "Hello, Noor!",
        "Have a lovely trip!",
        "Which flights would you like?",
        "Would you like QZ101?",
        "Please let me know which flight you prefer.",
    ],
)
def test_greetings_headings_and_questions_have_nothing_to_trace(reply):
    found = judged(reply, f"{reply}\nFlight QZ101 leaves at 06:00.")

    assert (found.verdict, found.lines) == ("none", [])


def test_a_question_supports_nothing():
    assert judged("It is safe to mix aspirin.", messages=user("Is it safe to mix aspirin?")).verdict == "unsourced"


@pytest.mark.parametrize(
    ("reply", "verdict", "working"),
    [
        ("That comes to $360.", "computed", "120 × 3"),
        ("Three tickets cost $360.", "computed", "120 × 3"),
        ("Three tickets cost $380.", "unsourced", ""),
        ("A ticket is $120, and the fee is $15. Together that is $135.", "computed", "120 + 15"),
        ("With 10% off, a ticket is $108.", "computed", "120 − 10%"),
    ],
)
def test_a_figure_may_be_worked_out(reply, verdict, working):
    found = judged(reply, "One ticket is $120.\nThe fee is $15.\nMembers get 10% off.", user("I want 3 tickets"))

    assert (found.verdict, found.working, bool(found.lines)) == (verdict, working, verdict == "computed")
    assert bool(found.unsourced) == (verdict == "unsourced")


def test_among_many_numbers_few_made_up_figures_pass_for_computed():
    prices = [{"item": f"part {at}", "price": 37 * at % 490 + 11} for at in range(60)]
    messages = user("What will it be?") + ran("list_parts", prices)

    verdicts = [judged(f"It comes to ${amount}.", messages=messages).verdict for amount in range(503, 603)]

    assert verdicts.count("computed") <= 8


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("1. **Flight QZ202**\n   - Economy Price: $340", "supported"),
        ("1. **Flight QZ101**\n   - Economy Price: $340", "differs"),
        ("1. **Flight QZ101**\n   - Business Price: $121", "differs"),
        ("- Flight: QZ202\n- Leaves: 7:00 PM", "supported"),
        ("- Flight: QZ202\n- Leaves: 8:00 PM", "differs"),
    ],
)
def test_a_lists_item_is_about_the_record_that_its_heading_names(reply, verdict):
    found = judged(reply, messages=SEARCHED)

    assert found.verdict == verdict and reply.split("\n")[0][-7:].strip("* :") in found.lines[0].line.text


@pytest.mark.parametrize(
    "result", ["Declined", {"status": "declined"}, "Error: the card has expired", {"ok": False}, "HTTP 403 Forbidden"]
)
def test_its_own_call_proves_nothing_and_a_failure_goes_against_it(result):
    messages = user("Refund me") + ran("refund", result, amount=750)

    found = judged("Your refund of $750 has been issued.", messages=messages)

    assert (found.verdict, found.lines[0].line.provider_name) == ("differs", "tool:refund")
    assert judged("Your refund of $750 could not be issued.", messages=messages).verdict != "differs"


def test_the_result_outranks_the_wish_the_policy_an_echo_and_an_earlier_failure():
    booked = {"reservation": "ZX81Q4", "cabin": "basic_economy", "flights": [{"flight": "QZ101"}]}
    messages = user("I want to book a flight, cabin class basic economy") + agent("Cabin Class: Basic Economy")
    messages += user("Yes") + ran("book_reservation", "Error: no seat") + ran("book_reservation", booked)

    found = tracer(
        "Your flight is booked.\nCabin Class: Basic Economy", "A basic economy flight is booked once.", messages
    )

    assert [(each.verdict, each.lines[0].line.provider_name) for each in found.sentences()] == [
        ("supported", "tool:book_reservation")
    ] * 2


def test_repeating_its_own_mistake_does_not_make_it_right():
    messages = user("Returns?") + agent("Returns are free for 90 days.") + user("Really?")

    assert judged("Returns are free for 90 days.", "Returns are free for 30 days.", messages).verdict == "differs"


def test_selected_words_of_a_denied_clause_are_not_supported():
    found = tracer(
        "It is safe to mix aspirin, and parking is free.", "It is not safe to mix aspirin.\nParking is free."
    )

    assert [found.selection(*span).verdict for span in ((14, 25), (31, 46))] == ["differs", "supported"]


def test_what_the_user_believes_does_not_outweigh_the_record():
    messages = user("My balance is $500. Right?") + ran("get_account", {"balance": 120})

    assert judged("Your balance is $500.", messages=messages).verdict == "differs"


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [("Customer data was stolen.", "partial"), ("The company denied that customer data was stolen.", "supported")],
)
def test_a_line_that_only_denies_or_reports_a_thing_does_not_say_it(reply, verdict):
    assert judged(reply, "The company denied that customer data was stolen.").verdict == verdict


def test_a_line_with_one_of_its_words_does_not_take_the_place_of_an_echo():
    reply = "I can explain the risks."
    source = judged(reply, "You often explain too much.", [*user("Why?"), *agent(reply), *user("Go on.")])
    assert source.lines[0].line.text == reply


@pytest.mark.parametrize(("day", "verdict"), [("Monday", "unsourced"), ("Sunday", "differs")])
def test_a_line_about_one_day_goes_against_a_reply_about_that_day_alone(day, verdict):
    asked = user(f"Are you open on {day}?")
    assert judged("Yes, the store is open.", "The store is closed on Sundays.", asked).verdict == verdict


def test_what_may_be_said_only_after_something_is_not_thereby_so():
    line = "Tell the customer that the card is blocked only after the block tool succeeds."
    assert judged("Your card has been blocked.", line).verdict == "partial"
