import json
import string
import subprocess
import sys

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agent_session_context.text.escaping import find_escapes, strip_escapes
from agent_session_context.text.masking import Secret, find_secrets, has_secret, mask, mask_data

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def body(length, alphabet="aB3dE5gH7jK9mN1pQ"):
    return (alphabet * length)[:length]


RANDOM = body(32)
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINES = f"{body(64)}\n{body(64)}\nQw=="
KEYS = [
    ("anthropic-key", "sk-ant-" + "api03-" + body(90)),
    ("openai-key", "sk-" + body(48)),
    ("openai-key", "sk-proj-" + body(20) + "_-" + body(60)),
    ("openrouter-key", "sk-or-" + "v1-" + body(64, "0a1b")),
    ("aws-key-id", "AKIA" + body(16, "Q7ZX")),
    ("github-token", "ghp_" + body(36)),
    ("github-token", "github_pat_" + body(22) + "_" + body(59)),
    ("gitlab-token", "glpat-" + body(20)),
    ("slack-token", "xoxb-" + "1234567890-1234567890-" + body(24)),
    ("google-key", "AIza" + body(35)),
    ("google-token", "ya29." + body(80)),
    ("stripe-key", "sk_live_" + body(24)),
    ("npm-token", "npm_" + body(36)),
    ("pypi-token", "pypi-" + "AgEIcHlwaS5vcmc" + body(60)),
    ("huggingface-token", "hf_" + body(34)),
    ("xai-key", "xai-" + body(80)),
    ("groq-key", "gsk_" + body(52)),
    ("sendgrid-key", "SG." + body(22) + "." + body(43)),
    ("jwt", "eyJ" + body(20) + ".eyJ" + body(40) + "." + body(43)),
    ("private-key", f"{BEGIN}\n{KEY_LINES}\n{END}"),
]

# What stands between « and » must go, and nothing else.
MARKED = [
    "DB_PASSWORD=«hunter2»",
    "Password\uff1a«hunter2»",
    "**Password**\uff1a`«hunter2»`",
    "Password\u202f:\xa0«hunter2»",
    'password\xa0=\xa0"«hunter2»"',
    "mysql --password\xa0«hunter2»",
    f"API_KEY\uff1d«{RANDOM}»",
    f"Authorization:\xa0Bearer\u3000«{RANDOM}»",
    "export PGPASSWORD=«letmein» && psql",
    "DB_PASS=«correct_horse»\r\nDB_HOST=localhost",
    "PASSWORD=«a&b;c,1»",
    "PASSWORD=«Xk(9vLq2»",
    "DB_PASSWORD=«my.dog.rex»",
    "PASSWORD=«$2b$12$abcdefgh»",
    f"API_KEY_2=«{RANDOM}»",
    f"SECRET_KEY_BASE=«{RANDOM}»",
    f"MAPS_KEY=«{RANDOM}»",
    f"CI_TOKEN=«{body(40, '0a1b')}»",
    f"aws_secret_access_key = «{body(20)}/+{body(18)}»",
    f"//registry.example.com/:_authToken=«{RANDOM}»",
    'password = "«correct horse battery»"',
    'password = """«two words»"""',
    'password: str = "«hunter2»"',
    'password := "«hunter2»"',
    "'password' => '«hunter2»',",
    'os.environ["API_KEY"] = "«abc123»"',
    'connect(user="a", password="«it\'s \\"q\\" 1»", port=1)',
    '{"clientSecret":"«a b»","user":"me"}',
    r"{\"password\": \"«a b c»\", \"user\": \"me\"}",
    r"{\"password\": \"«a\\\"b»\"}",
    r"A=1\nPASSWORD=«hunter2»\nB=2",
    '{"password": "«cut off 4»',
    "db:\n  password: «swordfish»\n  port: 1",
    "    12\t  password: «swordfish»\n",
    "+  password: «swordfish»\n",
    "SERVICE_TOKEN=«plainlowercaseword»",
    "  POSTGRES_PASSWORD: «super_secret_pw»\n",
    "password: |\n  «hunter2»\nport: 1",
    "- name: DB_PASSWORD\n  value: «hunter2»\n",
    '{"name": "API_KEY", "value": "«abc123»"}',
    "spring.datasource.password=«s3cret»",
    "日本語 İ \ud83d password=«pässwörd1» é",
    "<password>«hunter2»</password>",
    f"AccountName=a;AccountKey=«{body(86)}==»;EndpointSuffix=core.windows.net",
    "Server=db;User Id=sa;Pwd=«Hunter2!»;Database=x",
    "postgres://app:«hunter2»@db:5432/app",
    "postgres://app:«p@ss@w0rd»@db/app and me@example.com",
    "postgres://app:«ab/cd+1»@db/app",
    "glued«ghp_" + body(36) + "»",
    "[REDACTED:jwt] [REDACTED:token] password=«hunter2» [REDACTED:jwt]",
    "use password «hunter2!x» to log in",
    "ENV DB_PASSWORD «hunter2x»",
    "DB_PASSWORD=«secret»",
    "password='«password1»'",
    "CREATE USER a IDENTIFIED BY '«hunter2»';",
    'password="«!@#$%^&*»"',
    '{"token": "«my-deploy-token-1»"}',
    'get(url, auth=("me", "«hunter2»"))',
    "Authorization: Bearer «abc.def.ghi»",
    f"AWS_SECRET_ACCESS_KEY=«/abc/{body(35)}»",
    "redis://:«hunter2»@cache",
    f"https://«{body(40, '0a1b')}»@example.com/a.git",
    f"https://example.com/?a=1&access_token=«{RANDOM}»&b=2",
    f"https://example.com/?key=«{RANDOM}»&b=2",
    f"https://example.com/blob?sv=1&sig=«{RANDOM}%3D»",
    "https://hooks.slack.com/" + f"services/«T0000/B0000/{body(24)}»",
    "login --password «hunter2» --verbose",
    "login --password='«two words»'",
    f"deploy --api-key «{RANDOM}»",
    "curl -s -u admin:«hunter2» https://example.com",
    "curl https://example.com \\\n  --user 'admin:«two words»'",
    "mysql -u root -p«hunter2» app",
    "sshpass -p «hunter2» ssh -p 2222 host",
    "docker login -u me -p «hunter2»",
    f"aws configure set aws_secret_access_key «{body(40)}»",
    "CREATE USER a WITH PASSWORD '«hunter2»';",
    "machine example.com login me password «hunter2»",
    "curl -H 'Authorization: Bearer «abc123»' x",
    '{"Authorization": "Basic «dXNlcjpwYXNz»"}',
    f"X-Api-Key: «{RANDOM}»",
    f"Cookie: «theme=dark; sid={RANDOM}»\nHost: x",
    f"send Bearer «{RANDOM}».",
    "the password is «hunter2!x», thanks",
    "The password for the staging db is `«hunter2»`.",
    'the password is "«open sesame»"',
    f"my API key is «{RANDOM}»",
    f"«{BEGIN}\n{KEY_LINES}»\n[output cut]",
    f"«{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB\n\n{KEY_LINES}»",
    f"1\t«{BEGIN}\n2\t{body(64)}\n3\t{body(64)}»",
    f"«{body(64)}\n{KEY_LINES}\n{END}»\ndone",
    json.dumps({"pem": f"«{BEGIN}\n{KEY_LINES}\n{END}»\n"}, ensure_ascii=False),
    json.dumps({"pem": f"«{BEGIN}\n{KEY_LINES}»"}, ensure_ascii=False),
    # As grep, jq, git, tput and ls draw it.
    ".env:\x1b[01;31m\x1b[KDB_PASSWORD\x1b[m\x1b[K=«hunter2»",
    '\x1b[34;1m"password"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m"«two words»"\x1b[0m',
    "\x1b[32m+\x1b[m\x1b[32mDB_PASSWORD=«hunter2»\x1b[m\n",
    "\x1b[1mAPI_\x1b(B\x1b[mKEY\x1b[38:5:2m=«abc\x1b[0m123»",
    f"«ghp_\x1b[31m{body(6)}\x1b[0m{body(30)}»",
    f"done\x1b[2;1H«sk-{body(48)}»",
    "\x1b]8;;file:///a\x1b\\DB_PASSWORD\x1b]8;;\x1b\\=«hunter2»",
    f"\x1b]8;;https://example.com/?token=«{RANDOM}»\x1b\\link\x1b]8;;\x1b\\",
    "\x1b]0;mysql -p«hunter2»\x07$ ",
    "\x1b]0;never ended DB_PASSWORD=«hunter2»",
    r'{"out": "\u001b[31mDB_PASSWORD\u001b[m\u001b[K=«hunter2»\u001b[0m\n"}',
    r"\\u001b[31mDB_PASSWORD\\u001b[m=«hunter2»",
    r"b'\x1b[31mDB_PASSWORD\x1b[0m=«hunter2»'",
    "^[[31mDB_PASSWORD^[[m=«hunter2»^[[0m",
    # Markdown.
    "**Password**: `«swordfish»`",
    "**Password:** `«correct horse battery»`",
    "- **Password**: «swordfish»\n- **User**: me",
    "2. **Password:** «hunter2!» (change it)",
    "* *Password:* «swordfish»",
    "__Password__: `«correct_horse»`",
    "Password: **«hunter2»**",
    "Password: **`«hunter2»`**",
    "***Password***: «hunter2»",
    "**\x1b[1mPassword\x1b[0m**: `«swordfish»`",
    "**Password** (staging): `«swordfish»`",
    "**Password** — `«hunter2x»`",
    "- `DB_PASSWORD`: `«swordfish»`",
    "`DB_PASSWORD`=`«hunter2»`",
    "**DB_PASSWORD=«hunter2»**",
    "PASSWORD=«ab**cd**ef»",
    f"**API key**: `«{RANDOM}»`",
    f"set `API_KEY` to `«{RANDOM}»`",
    rf"API\_KEY=«{RANDOM}»",
    rf"«ghp\_{body(36)}»",
    f"**«ghp_**{body(36)}»",
    f"**Authorization**: Bearer `«{RANDOM}»`",
    "the **password** is **«hunter2!x»**.",
    "Password:\n```\n«swordfish»\n```",
    "**Password:**\n- «hunter2»\n",
    "| Password | «swordfish» |",
    "| **Admin password** | `«hunter2»` |",
    "| Password: | «hunter2» |",
    '| Password | "«two words»" |',
    r"| Password | «hunter\|2» |",
    "**Password**:\n`«swordfish»`",
    "### Password\n`«hunter2x»`",
    "Password: ``«hunter2»``",
    "**Password for admin**: `«hunter2»`",
    "<strong>Password</strong>: <code>«hunter2»</code>",
    "|DB_PASSWORD|«hunter2»|",
    f"| `API_KEY` | Yes | `«{RANDOM}»` |",
    "| User | Password |\n|---|:--|\n| me | «swordfish» |\n| you | - |\n\n| a | later1 |",
    "  7→| Password | User |\r\n  8→| --- | --- |\r\n  9→| `«hunter2»` | me1 |\r\n",
    r'{"text": "| User | Password |\n|---|---|\n| me | «hunter2» |"}',
    "+----+----------+\n| id | password |\n+----+----------+\n|  1 | «hunter2»  |\n+----+---+",
    # These resemble what stays.
    "Password: `«SwordFish»`",
    "Password: `«secret»`",
    "Password: `«Summer.fun2»`",
    "apiKey: `«plain-words»`,",
    f'secret = "«+ab+{body(20)}=»"',
    f"API_KEY=«sha256{RANDOM}»",
    "password: «myPassword!»",
    'api_key = "«test-key-4f9a»"',
    'password = "«!sw0rd fish»"',
]

ORDINARY = [
    "apiKey = process.env.S3_KEY!",
    "password: import.meta.env.DB2_PASSWORD",
    "password\uff1a\xa0string",
    "",
    "token = get_token()",
    "max_tokens=4096",
    "password: str",
    "src/password:12:import os",
    "hash the password sha256 style",
    "    password: The password to log in with.",
    "    password=db_password\n)",
    "PASSWORD=os.environ.get(name)",
    "login = '%s:%s' % pair; user_pass = '%s:%s' % pair",
    "give the --username and --password options",
    "    password: Optional[str] = None",
    "def login(user, password=None, token=token):",
    "connect(password=password, secret=args.secret, api_key=key2)",
    "self.password = new_password",
    'if password == "x" or token == "identifier":',
    'password = input("Password: ") + "x"',
    'api_key = os.environ["API_KEY"]',
    "apiKey: process.env.API_KEY,",
    "API_KEY=$API_KEY",
    "TOKEN=${{ secrets.TOKEN }}",
    "PASSWORD=$(cat file)",
    "API_KEY=<your key>",
    "API_KEY=your-api-key-here",
    "PASSWORD=********",
    "PASSWORD=\nUSER=me",
    "ghp_" + "x" * 36,
    "PWD=/home/dev/project",
    "--- PASS: TestLogin2 (0.01s)",
    'token = "identifier"',
    '{"key": "0a1b2c3d4e5f6a7b", "password_file": "a.txt"}',
    "commit " + body(40, "0a1b"),
    "123e4567-e89b-12d3-a456-426614174000",
    "task-" + body(30),
    "sk-learn-is-a-library-for-machine-learning",
    "eyJ" + body(60),
    "data:image/png;base64," + body(300) + "/AIza" + body(300),
    "http://localhost:8080/@scope/package",
    "ssh://git@example.com:22/a.git",
    "postgres://app:${DB_PASSWORD}@db/app",
    'curl -H "Authorization: Bearer $TOKEN"',
    "Authorization: Bearer token",
    "docker run -u 1000:1000 -p 80:80 app && mkdir -pv a",
    "mysql -u root -p app",
    "usage: login --password PASSWORD",
    "the password is incorrect, and the token is expired",
    "error: invalid password: authentication failed",
    f'if line == "{BEGIN}":\n    parse_the_private_key(line)',
    "let secret_key = p256::SecretKey::from_slice(&bytes)?;",
    "const apiKey = s3Config.read(name);",
    "    signingKey: x25519Pair,",
    "  encryptionKey: Uint8Array,",
    "  accessToken: accessToken!,",
    'dsn := "password="+given',
    'log("secret: "+value1), 1)',
    "f({password:!0,title:t(1)})",
    "PASSWORD: 'passwordField',",
    '"password": "string?",',
    'AUTH_TOKEN = "X-Auth-Token"',
    'publicKeyToken="0a1b2c3d4e5f6a7b"',
    "{password:v,level:!e}",
    "if(r.password=null,t.at(-1))",
    "private_key = backend.P384PrivateKey",
    "| Disk encryption key | `diskKey` |",
    "  --pass: #22c55e;",
    "export API_KEY=sk-...",
    "API_KEY=SG.xxxx",
    "API_KEY=acme_your_key",
    "SECRET=<base64_of_32_bytes>",
    "refreshToken: 'fake-refresh-token',",
    '"apiKey": "!pass show -c work"',
    "{ password: \x1b[90mundefined\x1b[39m }",
    "API_KEY=\x1b[36m$API_KEY\x1b[0m",
    "Password: **required**",
    "the password is **incorrect**",
    "- **Password**: The one that you chose",
    "- **Password**: Argon2id, salted",
    "- `password`: `string`",
    "- `API_KEY`: 32-byte key",
    "- **Password**: `user.password`",
    "- **Password**: `db_password`",
    "**Secret**: `JWT_SECRET`",
    "**Secret**: `src/auth2.ts:41`",
    "It prints `password=`. See #12.",
    "secrets:\n  password:\n    - name: db\n",
    "| `password` | `string` | Yes | At least 12 characters |",
    "| password | varchar(255) | NO |",
    "| Reset password | done | 4f9a1c2 |",
    "| Secret | Purpose |\n|---|---|\n| `NPM_TOKEN` | Publishing |",
    "| Token | Count |\n|---|---|\n| input | 12345678 |",
    "[sudo] password for dev: Sorry, try again.",
    "env | grep password | md5sum",
    "grep -E 'a|password|x509v3|b' file",
]


@pytest.mark.parametrize(("kind", "key"), KEYS)
@pytest.mark.parametrize("around", ["{}", "use {}.", 'API_KEY="{}"', r"a\n{}\n", "\x1b[1m{}"])
def test_key_is_masked_under_its_own_kind(kind, key, around):
    assert mask(around.format(key)) == around.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize("marked", MARKED, ids=ascii)
def test_exactly_the_secret_is_found(marked):
    text = marked.replace("«", "").replace("»", "")
    spans = [(secret.start, secret.end) for secret in find_secrets(text)]
    assert spans == [(marked.index("«"), marked.index("»") - 1)]
    assert has_secret(text)
    assert not has_secret(mask(text))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert mask(text) == text
    assert not has_secret(text)


def test_secret_gives_its_place_and_kind():
    assert find_secrets("a password=hunter2") == [Secret(start=11, end=18, kind="password")]


@pytest.mark.parametrize("around", ["PASSWORD={}", 'secret = "{}"', "Authorization: Bearer {}"])
def test_long_value_is_masked_to_its_end(around):
    assert "aB3" not in mask(around.format(body(5000)))


def test_shortening_a_line_uncovers_nothing_new():
    masked = mask(f"curl -u ghp_{body(100)}:hunter2")
    assert mask(masked) == masked == "curl -u [REDACTED:github-token]:[REDACTED:password]"


def test_data_keeps_its_shape_and_is_not_changed():
    data = {
        "password": "two words",
        "db": {"pwd": 1234, "secret": None, "api_key": ["abc", "$KEY"], "max_tokens": 4096},
        "argv": ["login", "--password", "swordfish", "PASSWORD=hunter2"],
        "env": [{"name": "API_KEY", "value": "abc"}],
        "token": "identifier",
    }
    original = json.dumps(data)
    masked = mask_data(data)
    assert masked == {
        "password": "[REDACTED:password]",
        "db": {
            "pwd": "[REDACTED:password]",
            "secret": None,
            "api_key": ["[REDACTED:api-key]", "$KEY"],
            "max_tokens": 4096,
        },
        "argv": ["login", "--password", "[REDACTED:password]", "PASSWORD=[REDACTED:password]"],
        "env": [{"name": "API_KEY", "value": "[REDACTED:api-key]"}],
        "token": "identifier",
    }
    assert mask_data(masked) == masked
    assert json.dumps(data) == original


@pytest.mark.parametrize("name", ["\x1b[1mpassword\x1b[0m", "**Password:**"])
def test_a_decorated_key_still_names_a_secret(name):
    assert mask_data({name: "two words"}) == {name: "[REDACTED:password]"}


def test_secret_dictionary_keys_are_masked_without_losing_entries():
    masked = mask_data({"ghp_" + body(36): 1, "gho_" + body(36): 2})
    assert masked == {"[REDACTED:github-token]": 1, "[REDACTED:github-token] (2)": 2}


def test_very_deep_data_is_cut_off():
    data = "PASSWORD=hunter2"
    for _ in range(5000):
        data = [data]
    assert json.dumps(mask_data(data)).strip("[]") == '"[REDACTED:too-deep]"'


def test_import_compiles_no_pattern():
    code = (
        "import agent_session_context.text.masking.secret as secret;"
        "print(secret.compiled.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0"


FRAGMENTS = [
    *"\"'\\\n =:@&;,[]()",
    *["password", "token", "Cookie: a=", "Bearer ", "://", "curl -u ", "--password ", " is "],
    *["\x1b[1m", "\x1b[", "\x1b]0;", "\x07", "\\u001b[m", "**", "`", "|", "\n|--|\n", "\\_"],
    *["hunter2", RANDOM, "[REDACTED:token]", "[REDACTED:", BEGIN, END, "\uffff"],
    *(key for _, key in KEYS),
    *(marked.replace("«", "").replace("»", "") for marked in MARKED),
]
surroundings = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=8).map("".join)


@seeded
@given(surroundings)
def test_masking_is_idempotent_and_the_functions_agree(text):
    masked, secrets = mask(text), find_secrets(text)
    assert mask(masked) == masked
    assert has_secret(text) == bool(secrets) == (masked != text)
    edges = [edge for secret in secrets for edge in (secret.start, secret.end)]
    assert edges == sorted(edges)


@seeded
@given(surroundings, st.sampled_from(KEYS), st.sampled_from(" \n\"'=:(/"), surroundings)
def test_planted_key_never_survives(before, planted, gap, after):
    key = planted[1]
    start = len(before + gap)
    secrets = find_secrets(f"{before}{gap}{key}{gap}{after}")
    assert any(secret.start <= start and secret.end >= start + len(key) for secret in secrets)


@seeded
@given(
    surroundings,
    st.sampled_from(['password = "{}"', "DB_PASSWORD={}", "ftp://me:{}@host", "--password {}"]),
    st.text(string.ascii_letters + string.digits + "!#%^+", max_size=12),
    surroundings,
)
def test_planted_password_never_survives(before, form, ending, after):
    assert "Zq7w" not in mask(f"{before}\n{form.format('Zq7w' + ending)}\n{after}")


@seeded
@given(st.sampled_from([text for text in MARKED if text.isprintable()]), st.data())
def test_a_colour_code_anywhere_hides_nothing(marked, data):
    text = marked.replace("«", "").replace("»", "")
    assume(not any(find_escapes(text)))
    place = data.draw(st.integers(0, len(text)))
    coloured = f"{text[:place]}\x1b[01;31m\x1b[K{text[place:]}"
    assert strip_escapes(mask(coloured)) == mask(text)
