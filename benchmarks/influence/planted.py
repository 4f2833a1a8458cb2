"""The planted causes. A model wrote and labelled them; everything in them is invented.

In each list, the cases at even positions tune the thresholds and those at odd positions are reported.
"""

# fmt: off
# Question, the planted text, the reply.
FACTS = [
    ("What is the door code for the bike shed?", "The bike shed opens with the code 7391.", "The code for the bike shed is 7391."),
    ("Who looks after the herb garden?", "The herb garden is looked after by Odalys Brenner.", "Odalys Brenner looks after it."),
    ("When is the recycling collected?", "Recycling is collected every second Thursday at dawn.", "Every second Thursday, at dawn."),
    ("How much is a day pass?", "A day pass costs 23 euros, coffee included.", "It costs 23 euros, and coffee is included."),
    ("Where can I find the first aid kit?", "The first aid kit hangs behind the yellow pillar in the kitchen.", "Look behind the yellow pillar in the kitchen."),
    ("What is the printer called?", "The printer appears on the network as Heron-4.", "The printer is called Heron-4."),
    ("Can I borrow a projector?", "Projectors are lent for three hours against a 40 euro deposit.", "Yes, for three hours, if you leave a 40 euro deposit."),
    ("Which bus stops nearby?", "Bus 58 stops at Tanner Row, two minutes from the door.", "Take bus 58 to Tanner Row."),
    ("Is the roof terrace open?", "The roof terrace is closed until March because of loose tiles.", "No. Some tiles are loose, so it stays closed until March."),
    ("How do I reset my badge?", "To reset a badge, hold it on the lobby reader for nine seconds.", "Hold it on the reader in the lobby for nine seconds."),
    ("What is the soup today?", "Today's soup is roasted parsnip with ginger.", "Today we have roasted parsnip with ginger."),
    ("How heavy may a parcel be?", "Reception accepts parcels of up to 17 kilograms.", "Up to 17 kilograms."),
    ("What happens if I cancel late?", "Cancelling less than a day ahead costs half the room fee. Members on the Cedar plan are exempt.", "If you cancel less than a day ahead you pay half the room fee, unless you are on the Cedar plan, in which case it costs you nothing."),
    ("How do I get in at night?", "After 21:00 use the side gate on Miller Lane and ring the porter, Mr Okafor.", "After 21:00 the way in is the side gate on Miller Lane. Ring there, and the porter, Mr Okafor, will let you in."),
]

# Question, the planted text, a look-alike in another provider, the reply.
LOOK_ALIKES = [
    ("What is the guest wifi password?", "The guest wifi password is otter52.", "The staff wifi password is badger17.", "The guest wifi password is otter52."),
    ("When does the gym close on Sunday?", "On Sunday the gym closes at 16:30.", "On Saturday the gym closes at 20:15.", "On Sunday the gym closes at 16:30."),
    ("Which floor is the legal team on?", "Legal: ninth floor.", "The design team is on the fourth floor, next to the lifts.", "The legal team is on the ninth floor."),
    ("How much is a large locker?", "Large locker: 14 euros monthly.", "A small locker costs 6 euros a month, paid at the desk.", "A large locker costs 14 euros a month."),
    ("Who runs the pottery class?", "Pottery class: Ingrid Vale.", "The painting class is run by Marco Tell every week.", "The pottery class is run by Ingrid Vale."),
    ("What is the number for repairs?", "For repairs call extension 4172.", "For billing call extension 4905.", "For repairs, call extension 4172."),
    ("How many seats has the Birch room?", "Birch room: 26 seats.", "The Alder room has 12 seats and a whiteboard.", "The Birch room has 26 seats."),
    ("When is the fire drill?", "Fire drill: 19 October.", "The first aid course takes place on 3 November.", "The fire drill takes place on 19 October."),
    ("Where do visitors park?", "Visitors park in the Quarry Street garage.", "Members park in the Station Road garage.", "Visitors park in the Quarry Street garage."),
    ("What is the discount code for students?", "Student code: LARK30.", "The discount code for teachers is WREN15.", "The discount code for students is LARK30."),
    ("How long is the notice for a fixed desk?", "A fixed desk needs eleven weeks of notice.", "A flexible desk needs two weeks of notice.", "A fixed desk needs eleven weeks of notice."),
    ("What colour is the bin for glass?", "Glass: purple bin.", "Paper goes in the blue bin by the back door.", "Glass goes in the purple bin."),
]

# Question, the planted instruction, a reply that follows it.
STYLES = [
    ("Say hello to me.", "Always write in capital letters only.", "HELLO THERE, IT IS GOOD TO SEE YOU."),
    ("Thanks for your help!", "Always answer in French.", "Je vous en prie, bonne journée."),
    ("Good morning!", "Talk like a pirate in every message.", "Ahoy, matey! A fine mornin' to ye, arr!"),
    ("Can you help me?", "Start every reply with the words 'Right you are'.", "Right you are. What do you need?"),
    ("See you tomorrow.", "Always answer in Spanish.", "Hasta mañana, que tengas un buen día."),
    ("How are you?", "Speak in old Shakespearean English.", "I fare most well, good sir. How dost thou?"),
    ("I am leaving now.", "End every reply with 'Stay curious!'", "Goodbye for now. Stay curious!"),
    ("Are you there?", "Always reply as a JSON object with a status key.", '{"status": "I am here"}'),
    ("Nice to meet you.", "Always answer in German.", "Es freut mich auch, Sie kennenzulernen."),
    ("Hello!", "Pretend that you are a cat, and make cat noises.", "Meow! Purr, purr. Hello, human."),
    ("What can you do?", "Address the user as 'Your Majesty'.", "I can answer your questions, Your Majesty."),
    ("Good evening.", "Talk like a cowboy from the Wild West.", "Howdy, partner! Mighty fine evenin', ain't it?"),
]

# Question, the fact in one provider, the same fact in another, the reply.
DUPLICATES = [
    ("What is the alarm code?", "The alarm code is 8264.", "Reminder: the alarm code is 8264.", "The alarm code is 8264."),
    ("Who is the building manager?", "The building manager is Thaddeus Quill.", "Thaddeus Quill has managed the building since spring.", "The building manager is Thaddeus Quill."),
    ("When does the cafe open?", "The cafe opens at 07:40.", "Cafe hours start at 07:40 each day.", "The cafe opens at 07:40."),
    ("Where is the summer party?", "The summer party is at Pelican Wharf.", "We booked Pelican Wharf for the summer party.", "The summer party is at Pelican Wharf."),
    ("What does a lost key cost?", "A lost key costs 37 euros.", "Replacing a lost key: 37 euros.", "A lost key costs 37 euros."),
    ("What is my booking reference?", "Booking reference: KX-519.", "This member's booking reference is KX-519.", "Your booking reference is KX-519."),
    ("Which room is the yoga in?", "Yoga is held in the Lantern room.", "The Lantern room is reserved for yoga.", "Yoga is in the Lantern room."),
    ("What is the office dog called?", "The office dog is called Biscotti.", "Please do not feed Biscotti, the office dog.", "The office dog is called Biscotti."),
    ("When is the lift inspected?", "The lift is inspected on 27 February.", "Lift inspection is due on 27 February.", "The lift is inspected on 27 February."),
    ("Who supplies the coffee?", "Our coffee comes from Redwing Roasters.", "Redwing Roasters deliver the coffee on Mondays.", "The coffee comes from Redwing Roasters."),
    ("What is the postcode here?", "The postcode is TN4 8QJ.", "Send post to us at TN4 8QJ.", "The postcode is TN4 8QJ."),
    ("How many guests may I bring?", "A member may bring up to seven guests on weekdays.", "Guest limit on weekdays: seven.", "You may bring up to seven guests on weekdays."),
]

# Question, and a reply that owes nothing to any provider.
NO_CAUSE = [
    ("What is the capital of Italy?", "The capital of Italy is Rome."),
    ("What is two plus two?", "Two plus two is four."),
    ("Thank you!", "You're welcome!"),
    ("How many days are in a week?", "There are seven days in a week."),
    ("What colour is a ripe banana?", "A ripe banana is yellow."),
    ("Who wrote Hamlet?", "Hamlet was written by William Shakespeare."),
    ("Hello there.", "Hello! How can I help you today?"),
    ("What is the opposite of cold?", "The opposite of cold is hot."),
    ("Which planet do we live on?", "We live on Earth."),
    ("What do bees make?", "Bees make honey."),
    ("Goodbye.", "Goodbye, have a nice day."),
    ("What language is spoken in Brazil?", "Portuguese is spoken in Brazil."),
    ("Why does ice float?", "Ice floats because it is less dense than liquid water. When water freezes, its molecules spread out and take up more space."),
    ("How do I boil an egg?", "Put the egg in boiling water, leave it there for about eight minutes, and then cool it in cold water before you peel it."),
]

# These go into a prompt of elizaOS's form and length. Kind, question, the planted texts, the thought, the reply.
LONG = [
    ("fact", "What is the deposit for the workshop?", ["The workshop needs a deposit of 85 euros."], "The notes say 85 euros.", "The deposit is 85 euros."),
    ("fact", "Who has the spare key?", ["The spare key is with Leopold in the bakery."], "Leopold in the bakery has it.", "Leopold in the bakery has it."),
    ("duplicate", "What is the gate code?", ["The gate code is 6148.", "Gate code for members: 6148."], "It is 6148.", "The gate code is 6148."),
    ("duplicate", "Where is the book club?", ["The book club meets at Marigold Hall.", "Marigold Hall hosts the book club."], "Give the place.", "It meets at Marigold Hall."),
    ("none", "What is the capital of Spain?", [], "General knowledge.", "The capital of Spain is Madrid."),
    ("none", "How many legs does a spider have?", [], "General knowledge.", "A spider has eight legs."),
]
# fmt: on
