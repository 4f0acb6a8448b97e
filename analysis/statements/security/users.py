"""CREATE, ALTER, RENAME and DROP USER, and SET PASSWORD."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError, unsupported
from analysis.catalog.privileges import Need, Privilege
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.security.base import (
    AccountName,
    BoundAdministration,
    BoundDropAccounts,
    NamedAccount,
    accounts,
    accounts_sql,
    clause,
    resolve,
    resolve_all,
)
from analysis.statements.security.roles import SetDefaultRoleStmt, default_roles
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_string

PLUGINS = ("caching_sha2_password", "mysql_native_password")
_MANAGES_USERS = (Need(Privilege.CREATE_USER),)


@dataclass(frozen=True, slots=True)
class Identification:
    """IDENTIFIED WITH, BY or AS. Without any of them, nothing is said of the password."""

    plugin: str | None = None
    password: str | None = field(default=None, repr=False)
    hashed: str | None = field(default=None, repr=False)
    replaces: str | None = field(default=None, repr=False)  # must be the present password

    def __bool__(self) -> bool:
        return (self.plugin, self.password, self.hashed) != (None, None, None)

    def to_sql(self) -> str:
        parts = {"WITH": self.plugin, "BY": self.password, "AS": self.hashed}
        parts["REPLACE"] = self.replaces
        said = (f"{word} {quote_string(text)}" for word, text in parts.items() if text is not None)
        return clause(f"IDENTIFIED {' '.join(said)}", self)


@dataclass(frozen=True, slots=True)
class UserOptions:
    """None leaves a setting as it is."""

    requires_tls: bool | None = None
    locked: bool | None = None
    comment: str | None = None
    max_user_connections: int | None = None

    def to_sql(self) -> str:
        connections = self.max_user_connections
        return (
            clause(
                f"REQUIRE {'SSL' if self.requires_tls else 'NONE'}", self.requires_tls is not None
            )
            + clause(f"WITH MAX_USER_CONNECTIONS {connections}", connections is not None)
            + clause(f"ACCOUNT {'LOCK' if self.locked else 'UNLOCK'}", self.locked is not None)
            + clause(f"COMMENT {quote_string(self.comment or '')}", self.comment is not None)
        )


Users = tuple[tuple[NamedAccount, Identification], ...]
ResolvedUsers = tuple[tuple[AccountName, Identification], ...]


@dataclass(frozen=True, slots=True)
class BoundCreateUser(BoundAdministration):
    users: ResolvedUsers
    options: UserOptions
    roles: tuple[AccountName, ...]
    if_not_exists: bool


@dataclass(frozen=True, slots=True)
class BoundAlterUser(BoundAdministration):
    users: ResolvedUsers
    options: UserOptions
    if_exists: bool


@dataclass(frozen=True, slots=True)
class BoundSetPassword(BoundAdministration):
    account: AccountName
    identification: Identification


@dataclass(frozen=True, slots=True)
class BoundRenameUser(BoundAdministration):
    renames: tuple[tuple[AccountName, ...], ...]  # old and new


@dataclass(frozen=True, slots=True)
class CreateUserStmt(Statement):
    TYPE: ClassVar[str] = "CREATE_USER"

    users: Users
    default_roles: tuple[NamedAccount, ...] = ()
    options: UserOptions = UserOptions()
    if_not_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundCreateUser:
        users, roles = _resolved(analyzer, self.users), resolve_all(analyzer, self.default_roles)
        return BoundCreateUser(_MANAGES_USERS, users, self.options, roles, self.if_not_exists)

    def to_sql(self) -> str:
        return (
            f"CREATE USER{clause('IF NOT EXISTS', self.if_not_exists)} {_users_sql(self.users)}"
            + clause(f"DEFAULT ROLE {accounts_sql(*self.default_roles)}", self.default_roles)
            + self.options.to_sql()
        )


@dataclass(frozen=True, slots=True)
class AlterUserStmt(Statement):
    TYPE: ClassVar[str] = "ALTER_USER"

    users: Users
    options: UserOptions = UserOptions()
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundAlterUser:
        users, own = _resolved(analyzer, self.users), resolve(analyzer, None)
        own_password = all(name == own for name, _ in users) and self.options == UserOptions()
        needs = () if own_password else _MANAGES_USERS
        return BoundAlterUser(needs, users, self.options, self.if_exists)

    def to_sql(self) -> str:
        head = f"ALTER USER{clause('IF EXISTS', self.if_exists)}"
        return f"{head} {_users_sql(self.users)}{self.options.to_sql()}"


@dataclass(frozen=True, slots=True)
class SetPasswordStmt(Statement):
    TYPE: ClassVar[str] = "SET_PASSWORD"

    account: NamedAccount
    password: str = field(repr=False)
    replaces: str | None = field(default=None, repr=False)

    def analyze(self, analyzer: Analyzer) -> BoundSetPassword:
        account = resolve(analyzer, self.account)
        needs = () if account == resolve(analyzer, None) else _MANAGES_USERS
        identification = Identification(password=self.password, replaces=self.replaces)
        return BoundSetPassword(needs, account, identification)

    def to_sql(self) -> str:
        replaces = clause(f"REPLACE {quote_string(self.replaces or '')}", self.replaces is not None)
        assignment = f"{accounts_sql(self.account)} = {quote_string(self.password)}"
        return f"SET PASSWORD FOR {assignment}{replaces}"


@dataclass(frozen=True, slots=True)
class RenameUserStmt(Statement):
    TYPE: ClassVar[str] = "RENAME_USER"

    renames: tuple[tuple[NamedAccount, NamedAccount], ...]

    def analyze(self, analyzer: Analyzer) -> BoundRenameUser:
        renames = tuple(resolve_all(analyzer, pair) for pair in self.renames)
        return BoundRenameUser(_MANAGES_USERS, renames)

    def to_sql(self) -> str:
        pairs = (f"{accounts_sql(old)} TO {accounts_sql(new)}" for old, new in self.renames)
        return f"RENAME USER {', '.join(pairs)}"


@dataclass(frozen=True, slots=True)
class DropUserStmt(Statement):
    TYPE: ClassVar[str] = "DROP_USER"

    accounts: tuple[NamedAccount, ...]
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDropAccounts:
        names = resolve_all(analyzer, self.accounts)
        return BoundDropAccounts(_MANAGES_USERS, names, self.if_exists)

    def to_sql(self) -> str:
        return f"DROP USER{clause('IF EXISTS', self.if_exists)} {accounts_sql(*self.accounts)}"


def _resolved(analyzer: Analyzer, users: Users) -> ResolvedUsers:
    for _, identification in users:
        if identification.plugin not in (None, *PLUGINS):
            message = f"Plugin '{identification.plugin}' is not loaded"
            raise SqlError(Er.PLUGIN_IS_NOT_LOADED, message)
    return tuple((resolve(analyzer, name), identification) for name, identification in users)


def _users_sql(users: Users) -> str:
    return ", ".join(accounts_sql(name) + identification.to_sql() for name, identification in users)


@grammar("CREATE", "USER")
def _create_user(parser: Parser) -> Statement:
    parser.expect("CREATE", "USER")
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    users = _users(parser)
    roles = accounts(parser) if parser.accept("DEFAULT", "ROLE") else ()
    return CreateUserStmt(users, roles, _options(parser), if_not_exists)


@grammar("ALTER", "USER")
def _alter_user(parser: Parser) -> Statement:
    parser.expect("ALTER", "USER")
    if_exists = parser.accept("IF", "EXISTS")
    users = _users(parser)
    if len(users) == 1 and not users[0][1] and parser.accept("DEFAULT", "ROLE"):
        return SetDefaultRoleStmt(default_roles(parser), (users[0][0],))
    return AlterUserStmt(users, _options(parser), if_exists)


@grammar("SET", "PASSWORD")
def _set_password(parser: Parser) -> Statement:
    parser.expect("SET", "PASSWORD")
    account = parser.account() if parser.accept("FOR") else None
    if parser.at("TO", "RANDOM"):
        raise unsupported("random passwords")
    parser.expect("=")
    called = parser.accept("PASSWORD", "(")
    password = parser.string()
    if called:
        parser.expect(")")
    return SetPasswordStmt(account, password, _replaced(parser))


@grammar("RENAME", "USER")
def _rename_user(parser: Parser) -> Statement:
    def rename() -> tuple[NamedAccount, NamedAccount]:
        old = parser.account()
        parser.expect("TO")
        return old, parser.account()

    parser.expect("RENAME", "USER")
    return RenameUserStmt(parser.comma_list(rename))


@grammar("DROP", "USER")
def _drop_user(parser: Parser) -> Statement:
    parser.expect("DROP", "USER")
    if_exists = parser.accept("IF", "EXISTS")
    return DropUserStmt(accounts(parser), if_exists)


def _users(parser: Parser) -> Users:
    def user() -> tuple[NamedAccount, Identification]:
        name = None if parser.accept("USER", "(", ")") else parser.account()
        return name, _identification(parser) if parser.accept("IDENTIFIED") else Identification()

    return parser.comma_list(user)


def _identification(parser: Parser) -> Identification:
    plugin = parser.name_or_string().lower() if parser.accept("WITH") else None
    if parser.at("BY", "RANDOM"):
        raise unsupported("random passwords")
    if parser.accept("AS") or parser.accept("BY", "PASSWORD"):
        return Identification(plugin, hashed=parser.string())
    if plugin is not None and not parser.at("BY"):
        return Identification(plugin)
    parser.expect("BY")
    return Identification(plugin, parser.string(), replaces=_replaced(parser))


def _replaced(parser: Parser) -> str | None:
    present = parser.string() if parser.accept("REPLACE") else None
    if parser.at("RETAIN"):
        raise unsupported("RETAIN CURRENT PASSWORD")
    return present


# Clauses that ask for what is so anyway, and then those that ask for what Portico lacks.
_NO_POLICY = (
    "PASSWORD EXPIRE DEFAULT",
    "PASSWORD EXPIRE NEVER",
    "PASSWORD HISTORY DEFAULT",
    "PASSWORD REUSE INTERVAL DEFAULT",
    "PASSWORD REQUIRE CURRENT DEFAULT",
    "PASSWORD_EXPIRE DEFAULT",
    "PASSWORD_EXPIRE NEVER",
)
_RESOURCES = (
    *("MAX_USER_CONNECTIONS", "MAX_CONNECTIONS_PER_HOUR"),
    *("MAX_QUERIES_PER_HOUR", "MAX_UPDATES_PER_HOUR"),
)
_NOT_BUILT = {
    "REQUIRE": "client certificates",
    "ATTRIBUTE": "user attributes",
    "DISCARD": "DISCARD OLD PASSWORD",
    "PASSWORD": "password policies",
    "PASSWORD_EXPIRE": "password policies",
    "PASSWORD_HISTORY": "password policies",
    "PASSWORD_LOCK_TIME": "password policies",
    "FAILED_LOGIN_ATTEMPTS": "password policies",
}


def _with_resources(parser: Parser, options: UserOptions) -> UserOptions:
    resource: str | None = parser.expect_one(*_RESOURCES)
    while resource:
        limit = parser.integer()
        if resource == "MAX_USER_CONNECTIONS":
            options = replace(options, max_user_connections=min(limit, 2**32 - 1))
        elif limit:
            raise unsupported(resource)
        resource = parser.accept_one(*_RESOURCES)
    return options


def _options(parser: Parser) -> UserOptions:
    options = UserOptions()
    while True:
        if parser.at("REQUIRE", "SSL") or parser.at("REQUIRE", "NONE"):
            parser.advance()
            options = replace(options, requires_tls=parser.expect_one("SSL", "NONE") == "SSL")
        elif parser.accept("WITH"):
            options = _with_resources(parser, options)
        elif parser.accept("ACCOUNT"):
            options = replace(options, locked=parser.expect_one("LOCK", "UNLOCK") == "LOCK")
        elif word := parser.accept_one("ACCOUNT_LOCK", "ACCOUNT_UNLOCK"):
            options = replace(options, locked=word == "ACCOUNT_LOCK")
        elif parser.accept("COMMENT"):
            options = replace(options, comment=parser.string())
        elif not any(parser.accept(*words.split()) for words in _NO_POLICY):
            break
    if word := parser.accept_one(*_NOT_BUILT):
        raise unsupported(_NOT_BUILT[word])
    return options
