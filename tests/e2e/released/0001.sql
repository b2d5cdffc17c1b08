BEGIN TRANSACTION;
CREATE TABLE admissions (
	channel TEXT NOT NULL, 
	address TEXT NOT NULL, 
	is_group BOOLEAN NOT NULL, 
	name TEXT NOT NULL, 
	language TEXT NOT NULL, 
	state TEXT NOT NULL, 
	told BOOLEAN NOT NULL, 
	asked BOOLEAN NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (channel, address)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE cards (
	id TEXT NOT NULL, 
	chat_id INTEGER NOT NULL, 
	person_id INTEGER, 
	turn_id INTEGER, 
	subject TEXT, 
	body TEXT NOT NULL, 
	version BIGINT DEFAULT '0' NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "cards" VALUES('40d8b4d299c1b429',3,3,12,NULL,'{"id":"40d8b4d299c1b429","code":"D2D","body":{"type":"question","call":"call_d045ace2a4384ec99ba8e75d","form":{"type":"form","title":"Trip","fields":[{"name":"city","label":"City","type":"text"},{"name":"sure","label":"Sure","type":"confirm"}],"answers":{"city":"Lyon"}},"pasted":null,"resumes":false},"language":"en"}',1,1.79907211942052388184e+09);
INSERT INTO "cards" VALUES('91f599cd707b86ac',2,2,NULL,NULL,'{"id":"91f599cd707b86ac","code":"J3F","body":{"type":"picker","setting":"model","form":{"type":"form","title":"Choose the model","fields":[{"name":"model","label":"Model","type":"select","options":["main/chat ✓","main/other"]}]},"values":["main/chat","main/other"]},"language":"en"}',0,1.79907211943897581097e+09);
CREATE TABLE chats (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	channel TEXT NOT NULL, 
	address TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	is_group BOOLEAN NOT NULL, 
	peer_id INTEGER, 
	conversation_id INTEGER, 
	CONSTRAINT chats_address UNIQUE (channel, address, thread)
);
INSERT INTO "chats" VALUES(1,'telegram','7','',0,1,1);
INSERT INTO "chats" VALUES(2,'telegram','1','',0,2,2);
INSERT INTO "chats" VALUES(3,'telegram','8','',0,3,3);
CREATE TABLE codes (
	digest TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE conversations (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	peer_id INTEGER NOT NULL, 
	chat_id INTEGER NOT NULL, 
	role TEXT, 
	workspace TEXT, 
	head BIGINT DEFAULT '0' NOT NULL, 
	epoch BIGINT DEFAULT '0' NOT NULL, 
	input_tokens BIGINT DEFAULT '0' NOT NULL, 
	output_tokens BIGINT DEFAULT '0' NOT NULL, 
	cached_tokens BIGINT DEFAULT '0' NOT NULL, 
	created_at DOUBLE NOT NULL
);
INSERT INTO "conversations" VALUES(1,1,1,NULL,NULL,17,8,17581,24,13206,1.79907211921960878374e+09);
INSERT INTO "conversations" VALUES(2,2,2,NULL,NULL,6,3,2249,10,2201,1.79907211937693190572e+09);
INSERT INTO "conversations" VALUES(3,3,3,NULL,NULL,2,1,1110,34,1092,1.79907211941242933276e+09);
CREATE TABLE entries (
	conversation_id INTEGER NOT NULL, 
	number BIGINT NOT NULL, 
	turn_id INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (conversation_id, number)
);
INSERT INTO "entries" VALUES(1,1,1,'{"type":"input","text":"Fact 0: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211923465800286e+09);
INSERT INTO "entries" VALUES(1,2,1,'{"type":"reply","text":"Noted 0.","model":"main/chat","usage":{"input":1409,"output":3}}',1799072119.29433);
INSERT INTO "entries" VALUES(1,3,2,'{"type":"input","text":"Fact 1: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211930931687352e+09);
INSERT INTO "entries" VALUES(1,4,2,'{"type":"reply","text":"Noted 1.","model":"main/chat","usage":{"input":1736,"output":3,"cached":1409}}',1.79907211931349611281e+09);
INSERT INTO "entries" VALUES(1,5,3,'{"type":"input","text":"Fact 2: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211931832313541e+09);
INSERT INTO "entries" VALUES(1,6,3,'{"type":"reply","text":"Noted 2.","model":"main/chat","usage":{"input":2064,"output":3,"cached":1736}}',1.79907211932204842566e+09);
INSERT INTO "entries" VALUES(1,7,4,'{"type":"input","text":"Fact 3: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211932727193835e+09);
INSERT INTO "entries" VALUES(1,8,4,'{"type":"reply","text":"Noted 3.","model":"main/chat","usage":{"input":2391,"output":3,"cached":2064}}',1.79907211933091616632e+09);
INSERT INTO "entries" VALUES(1,9,5,'{"type":"input","text":"Fact 4: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211933658838266e+09);
INSERT INTO "entries" VALUES(1,10,5,'{"type":"reply","text":"Noted 4.","model":"main/chat","usage":{"input":2719,"output":3,"cached":2391}}',1.79907211934013891224e+09);
INSERT INTO "entries" VALUES(1,11,6,'{"type":"input","text":"Fact 5: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211934487271305e+09);
INSERT INTO "entries" VALUES(1,12,6,'{"type":"cut","before":7}',1.79907211934994268418e+09);
INSERT INTO "entries" VALUES(1,13,6,'{"type":"reply","text":"Noted 5.","model":"main/chat","usage":{"input":2093,"output":3,"cached":1092}}',1.79907211935284066205e+09);
INSERT INTO "entries" VALUES(1,14,7,'{"type":"input","text":"Fact 6: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.7990721193587222099e+09);
INSERT INTO "entries" VALUES(1,15,7,'{"type":"reply","text":"Noted 6.","model":"main/chat","usage":{"input":2421,"output":3,"cached":2093}}',1.79907211936347651484e+09);
INSERT INTO "entries" VALUES(1,16,8,'{"type":"input","text":"Fact 7: lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211936933493609e+09);
INSERT INTO "entries" VALUES(1,17,8,'{"type":"reply","text":"Noted 7.","model":"main/chat","usage":{"input":2748,"output":3,"cached":2421}}',1.79907211937373113629e+09);
INSERT INTO "entries" VALUES(2,1,9,'{"type":"input","text":"keep this","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211937922167782e+09);
INSERT INTO "entries" VALUES(2,2,9,'{"type":"reply","text":"You said: keep this","model":"main/chat","usage":{"input":1109,"output":5,"cached":1092}}',1.7990721193831701279e+09);
INSERT INTO "entries" VALUES(2,3,10,'{"type":"input","text":"drop this","time":"Mon 2027-01-04 14:15 UTC"}',1.7990721193923883438e+09);
INSERT INTO "entries" VALUES(2,4,10,'{"type":"reply","text":"You said: drop this","model":"main/chat","usage":{"input":1140,"output":5,"cached":1109}}',1.7990721193964295387e+09);
INSERT INTO "entries" VALUES(2,5,11,'{"type":"order","call":{"id":"order-11","name":"rewind","arguments":"{\"words\":\"1\"}"}}',1.79907211940328669546e+09);
INSERT INTO "entries" VALUES(2,6,11,'{"type":"result","call":"order-11","text":"The person took the conversation and its files back to this point.","posts":"[{\"blocks\":[{\"type\":\"paragraph\",\"spans\":[{\"text\":\"We are back to before “\",\"style\":16},{\"text\":\"drop this\"},{\"text\":\"”.\",\"style\":16}]}]}]","rewind_to":10}',1.7990721194081983566e+09);
INSERT INTO "entries" VALUES(3,1,12,'{"type":"input","text":"plan a trip","time":"Mon 2027-01-04 14:15 UTC"}',1.79907211941491103172e+09);
INSERT INTO "entries" VALUES(3,2,12,'{"type":"reply","text":"","calls":[{"id":"call_d045ace2a4384ec99ba8e75d","name":"ask_user","arguments":"{\"title\": \"Trip\", \"fields\": [{\"name\": \"city\", \"label\": \"City\", \"type\": \"text\"}, {\"name\": \"sure\", \"label\": \"Sure\", \"type\": \"confirm\"}]}"}],"model":"main/chat","usage":{"input":1110,"output":34,"cached":1092}}',1.79907211941917943949e+09);
CREATE TABLE identities (
	channel TEXT NOT NULL, 
	account TEXT NOT NULL, 
	person_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	language TEXT NOT NULL, 
	PRIMARY KEY (channel, account)
);
INSERT INTO "identities" VALUES('telegram','7',1,'Ann','en');
INSERT INTO "identities" VALUES('telegram','1',2,'Olga','en');
INSERT INTO "identities" VALUES('telegram','8',3,'Bob','en');
CREATE TABLE inbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	conversation_id INTEGER NOT NULL, 
	chat_id INTEGER NOT NULL, 
	person_id INTEGER NOT NULL, 
	account TEXT NOT NULL, 
	turn_id INTEGER, 
	body TEXT NOT NULL
);
INSERT INTO "inbox" VALUES(12,3,3,3,'8',12,'{"message_id":"2","input":{"type":"input","text":"plan a trip","time":"Mon 2027-01-04 14:15 UTC"}}');
CREATE TABLE limits (
	name TEXT NOT NULL, 
	used BIGINT DEFAULT '0' NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "limits" VALUES('commands 2',2,1.79907217939958024026e+09);
CREATE TABLE links (
	channel TEXT NOT NULL, 
	account TEXT NOT NULL, 
	host_channel TEXT NOT NULL, 
	host_account TEXT NOT NULL, 
	aside TEXT NOT NULL, 
	PRIMARY KEY (channel, account)
);
CREATE TABLE moves (
	channel TEXT NOT NULL, 
	former TEXT NOT NULL, 
	address TEXT NOT NULL, 
	PRIMARY KEY (channel, former)
);
CREATE TABLE notes (
	channel TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	address TEXT NOT NULL, 
	expires_at DOUBLE, 
	PRIMARY KEY (channel, "key")
);
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	chat_id INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	reply_to TEXT, 
	slot TEXT, 
	frees_slot BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	parts TEXT, 
	parts_sent BIGINT DEFAULT '0' NOT NULL, 
	on_its_way BOOLEAN, 
	stub TEXT, 
	tickets_refused BIGINT DEFAULT '0' NOT NULL, 
	error TEXT, 
	created_at DOUBLE NOT NULL
);
CREATE TABLE peers (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	person_id INTEGER, 
	model TEXT, 
	role TEXT, 
	workspace TEXT, 
	approval TEXT, 
	model_by_owner BOOLEAN, 
	approval_by_owner BOOLEAN, 
	CONSTRAINT peers_person UNIQUE (person_id)
);
INSERT INTO "peers" VALUES(1,1,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "peers" VALUES(2,2,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "peers" VALUES(3,3,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE people (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	created_at DOUBLE NOT NULL
);
INSERT INTO "people" VALUES(1,1.79907211921960878374e+09);
INSERT INTO "people" VALUES(2,1.79907211937693190572e+09);
INSERT INTO "people" VALUES(3,1.79907211941242933276e+09);
CREATE TABLE seen (
	channel TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (channel, "key")
);
CREATE TABLE slots (
	chat_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	message_id TEXT NOT NULL, 
	PRIMARY KEY (chat_id, name)
);
INSERT INTO "slots" VALUES(3,'40d8b4d299c1b429','5');
INSERT INTO "slots" VALUES(2,'91f599cd707b86ac','9');
CREATE TABLE tickets (
	chat_id INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	sends INTEGER NOT NULL, 
	used BIGINT DEFAULT '0' NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (chat_id)
);
CREATE TABLE turns (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	conversation_id INTEGER NOT NULL, 
	chat_id INTEGER NOT NULL, 
	person_id INTEGER NOT NULL, 
	account TEXT NOT NULL, 
	reply_to TEXT, 
	ordered BOOLEAN NOT NULL, 
	state TEXT NOT NULL, 
	outcome TEXT, 
	tries BIGINT DEFAULT '0' NOT NULL, 
	failure TEXT, 
	started_at DOUBLE NOT NULL, 
	ended_at DOUBLE
);
INSERT INTO "turns" VALUES(1,1,1,1,'7','2',0,'done',NULL,1,NULL,1.79907211923465800286e+09,1799072119.29433);
INSERT INTO "turns" VALUES(2,1,1,1,'7','4',0,'done',NULL,1,NULL,1.79907211930931687352e+09,1.79907211931349611281e+09);
INSERT INTO "turns" VALUES(3,1,1,1,'7','6',0,'done',NULL,1,NULL,1.79907211931832313541e+09,1.79907211932204842566e+09);
INSERT INTO "turns" VALUES(4,1,1,1,'7','8',0,'done',NULL,1,NULL,1.79907211932727193835e+09,1.79907211933091616632e+09);
INSERT INTO "turns" VALUES(5,1,1,1,'7','10',0,'done',NULL,1,NULL,1.79907211933658838266e+09,1.79907211934013891224e+09);
INSERT INTO "turns" VALUES(6,1,1,1,'7','12',0,'done',NULL,1,NULL,1.79907211934487271305e+09,1.79907211935284066205e+09);
INSERT INTO "turns" VALUES(7,1,1,1,'7','14',0,'done',NULL,1,NULL,1.7990721193587222099e+09,1.79907211936347651484e+09);
INSERT INTO "turns" VALUES(8,1,1,1,'7','17',0,'done',NULL,1,NULL,1.79907211936933493609e+09,1.79907211937373113629e+09);
INSERT INTO "turns" VALUES(9,2,2,2,'1','2',0,'done',NULL,1,NULL,1.79907211937922167782e+09,1.7990721193831701279e+09);
INSERT INTO "turns" VALUES(10,2,2,2,'1','4',0,'done',NULL,1,NULL,1.7990721193923883438e+09,1.7990721193964295387e+09);
INSERT INTO "turns" VALUES(11,2,2,2,'1','6',1,'done',NULL,1,NULL,1.79907211940328669546e+09,1.7990721194081983566e+09);
INSERT INTO "turns" VALUES(12,3,3,3,'8','2',0,'waiting',NULL,0,NULL,1.79907211941491103172e+09,NULL);
CREATE INDEX admissions_state ON admissions (state, at);
CREATE INDEX cards_chat ON cards (chat_id);
CREATE INDEX cards_subject ON cards (subject);
CREATE INDEX chats_peer ON chats (peer_id);
CREATE INDEX inbox_conversation ON inbox (conversation_id);
CREATE INDEX inbox_person ON inbox (person_id);
CREATE INDEX links_host ON links (host_channel, host_account);
CREATE INDEX moves_address ON moves (channel, address);
CREATE INDEX outbox_chat ON outbox (state, chat_id);
CREATE INDEX turns_state ON turns (state, conversation_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('people',3);
INSERT INTO "sqlite_sequence" VALUES('chats',3);
INSERT INTO "sqlite_sequence" VALUES('peers',3);
INSERT INTO "sqlite_sequence" VALUES('conversations',3);
INSERT INTO "sqlite_sequence" VALUES('inbox',12);
INSERT INTO "sqlite_sequence" VALUES('turns',12);
INSERT INTO "sqlite_sequence" VALUES('outbox',16);
COMMIT;
