"""The one error class, and PostgreSQL's codes for what went wrong."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Self


class SqlState(StrEnum):
    """Named as in the appendix "PostgreSQL Error Codes"."""

    SUCCESSFUL_COMPLETION = "00000"
    WARNING = "01000"
    CONNECTION_EXCEPTION = "08000"
    CONNECTION_DOES_NOT_EXIST = "08003"
    CONNECTION_FAILURE = "08006"
    SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION = "08001"
    SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION = "08004"
    TRANSACTION_RESOLUTION_UNKNOWN = "08007"
    PROTOCOL_VIOLATION = "08P01"
    FEATURE_NOT_SUPPORTED = "0A000"
    PRIVILEGE_NOT_REVOKED = "01006"
    PRIVILEGE_NOT_GRANTED = "01007"
    CONFIG_FILE_ERROR = "F0000"
    INVALID_GRANTOR = "0L000"
    INVALID_GRANT_OPERATION = "0LP01"
    INVALID_ROLE_SPECIFICATION = "0P000"
    CARDINALITY_VIOLATION = "21000"
    DATA_EXCEPTION = "22000"
    ARRAY_SUBSCRIPT_ERROR = "2202E"
    CHARACTER_NOT_IN_REPERTOIRE = "22021"
    DATETIME_FIELD_OVERFLOW = "22008"
    DIVISION_BY_ZERO = "22012"
    ERROR_IN_ASSIGNMENT = "22005"
    ESCAPE_CHARACTER_CONFLICT = "2200B"
    INTERVAL_FIELD_OVERFLOW = "22015"
    INVALID_ARGUMENT_FOR_LOGARITHM = "2201E"
    INVALID_ARGUMENT_FOR_NTILE_FUNCTION = "22014"
    INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION = "22016"
    INVALID_ARGUMENT_FOR_POWER_FUNCTION = "2201F"
    INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION = "2201G"
    INVALID_CHARACTER_VALUE_FOR_CAST = "22018"
    INVALID_DATETIME_FORMAT = "22007"
    INVALID_ESCAPE_CHARACTER = "22019"
    INVALID_ESCAPE_SEQUENCE = "22025"
    NONSTANDARD_USE_OF_ESCAPE_CHARACTER = "22P06"
    INVALID_PARAMETER_VALUE = "22023"
    INVALID_PRECEDING_OR_FOLLOWING_SIZE = "22013"
    INVALID_REGULAR_EXPRESSION = "2201B"
    INVALID_ROW_COUNT_IN_LIMIT_CLAUSE = "2201W"
    INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE = "2201X"
    INVALID_TABLESAMPLE_ARGUMENT = "2202H"
    INVALID_TABLESAMPLE_REPEAT = "2202G"
    INVALID_TIME_ZONE_DISPLACEMENT_VALUE = "22009"
    INVALID_USE_OF_ESCAPE_CHARACTER = "2200C"
    NULL_VALUE_NOT_ALLOWED = "22004"
    NUMERIC_VALUE_OUT_OF_RANGE = "22003"
    SEQUENCE_GENERATOR_LIMIT_EXCEEDED = "2200H"
    STRING_DATA_LENGTH_MISMATCH = "22026"
    STRING_DATA_RIGHT_TRUNCATION = "22001"
    SUBSTRING_ERROR = "22011"
    TRIM_ERROR = "22027"
    UNTERMINATED_C_STRING = "22024"
    ZERO_LENGTH_CHARACTER_STRING = "2200F"
    FLOATING_POINT_EXCEPTION = "22P01"
    INVALID_TEXT_REPRESENTATION = "22P02"
    INVALID_BINARY_REPRESENTATION = "22P03"
    BAD_COPY_FILE_FORMAT = "22P04"
    UNTRANSLATABLE_CHARACTER = "22P05"
    NOT_AN_XML_DOCUMENT = "2200L"
    INVALID_XML_DOCUMENT = "2200M"
    INVALID_XML_CONTENT = "2200N"
    INVALID_XML_COMMENT = "2200S"
    DUPLICATE_JSON_OBJECT_KEY_VALUE = "22030"
    INVALID_JSON_TEXT = "22032"
    NON_UNIQUE_KEYS_IN_A_JSON_OBJECT = "22037"
    TOO_MANY_JSON_ARRAY_ELEMENTS = "2203D"
    TOO_MANY_JSON_OBJECT_MEMBERS = "2203E"
    INTEGRITY_CONSTRAINT_VIOLATION = "23000"
    RESTRICT_VIOLATION = "23001"
    NOT_NULL_VIOLATION = "23502"
    FOREIGN_KEY_VIOLATION = "23503"
    UNIQUE_VIOLATION = "23505"
    CHECK_VIOLATION = "23514"
    EXCLUSION_VIOLATION = "23P01"
    INVALID_CURSOR_STATE = "24000"
    INVALID_TRANSACTION_STATE = "25000"
    ACTIVE_SQL_TRANSACTION = "25001"
    HELD_CURSOR_REQUIRES_SAME_ISOLATION_LEVEL = "25008"
    READ_ONLY_SQL_TRANSACTION = "25006"
    SCHEMA_AND_DATA_STATEMENT_MIXING_NOT_SUPPORTED = "25007"
    NO_ACTIVE_SQL_TRANSACTION = "25P01"
    IN_FAILED_SQL_TRANSACTION = "25P02"
    IDLE_IN_TRANSACTION_SESSION_TIMEOUT = "25P03"
    TRANSACTION_TIMEOUT = "25P04"
    INVALID_SQL_STATEMENT_NAME = "26000"
    TRIGGERED_DATA_CHANGE_VIOLATION = "27000"
    INVALID_AUTHORIZATION_SPECIFICATION = "28000"
    INVALID_PASSWORD = "28P01"
    DEPENDENT_PRIVILEGE_DESCRIPTORS_STILL_EXIST = "2B000"
    DEPENDENT_OBJECTS_STILL_EXIST = "2BP01"
    INVALID_TRANSACTION_TERMINATION = "2D000"
    INVALID_CURSOR_NAME = "34000"
    EXTERNAL_ROUTINE_EXCEPTION = "38000"
    SAVEPOINT_EXCEPTION = "3B000"
    INVALID_SAVEPOINT_SPECIFICATION = "3B001"
    INVALID_CATALOG_NAME = "3D000"
    INVALID_SCHEMA_NAME = "3F000"
    TRANSACTION_ROLLBACK = "40000"
    TRANSACTION_INTEGRITY_CONSTRAINT_VIOLATION = "40002"
    SERIALIZATION_FAILURE = "40001"
    STATEMENT_COMPLETION_UNKNOWN = "40003"
    DEADLOCK_DETECTED = "40P01"
    SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION = "42000"
    SYNTAX_ERROR = "42601"
    INSUFFICIENT_PRIVILEGE = "42501"
    CANNOT_COERCE = "42846"
    GROUPING_ERROR = "42803"
    WINDOWING_ERROR = "42P20"
    INVALID_RECURSION = "42P19"
    INVALID_FOREIGN_KEY = "42830"
    INVALID_NAME = "42602"
    NAME_TOO_LONG = "42622"
    RESERVED_NAME = "42939"
    DATATYPE_MISMATCH = "42804"
    INDETERMINATE_DATATYPE = "42P18"
    COLLATION_MISMATCH = "42P21"
    INDETERMINATE_COLLATION = "42P22"
    WRONG_OBJECT_TYPE = "42809"
    GENERATED_ALWAYS = "428C9"
    UNDEFINED_COLUMN = "42703"
    UNDEFINED_FUNCTION = "42883"
    UNDEFINED_TABLE = "42P01"
    UNDEFINED_PARAMETER = "42P02"
    UNDEFINED_OBJECT = "42704"
    DUPLICATE_COLUMN = "42701"
    DUPLICATE_CURSOR = "42P03"
    DUPLICATE_DATABASE = "42P04"
    DUPLICATE_FUNCTION = "42723"
    DUPLICATE_PREPARED_STATEMENT = "42P05"
    DUPLICATE_SCHEMA = "42P06"
    DUPLICATE_TABLE = "42P07"
    DUPLICATE_ALIAS = "42712"
    DUPLICATE_OBJECT = "42710"
    AMBIGUOUS_COLUMN = "42702"
    AMBIGUOUS_FUNCTION = "42725"
    AMBIGUOUS_PARAMETER = "42P08"
    AMBIGUOUS_ALIAS = "42P09"
    INVALID_COLUMN_REFERENCE = "42P10"
    INVALID_COLUMN_DEFINITION = "42611"
    INVALID_CURSOR_DEFINITION = "42P11"
    INVALID_DATABASE_DEFINITION = "42P12"
    INVALID_FUNCTION_DEFINITION = "42P13"
    INVALID_PREPARED_STATEMENT_DEFINITION = "42P14"
    INVALID_SCHEMA_DEFINITION = "42P15"
    INVALID_TABLE_DEFINITION = "42P16"
    INVALID_OBJECT_DEFINITION = "42P17"
    WITH_CHECK_OPTION_VIOLATION = "44000"
    INSUFFICIENT_RESOURCES = "53000"
    DISK_FULL = "53100"
    OUT_OF_MEMORY = "53200"
    TOO_MANY_CONNECTIONS = "53300"
    CONFIGURATION_LIMIT_EXCEEDED = "53400"
    PROGRAM_LIMIT_EXCEEDED = "54000"
    STATEMENT_TOO_COMPLEX = "54001"
    TOO_MANY_COLUMNS = "54011"
    TOO_MANY_ARGUMENTS = "54023"
    OBJECT_NOT_IN_PREREQUISITE_STATE = "55000"
    OBJECT_IN_USE = "55006"
    CANT_CHANGE_RUNTIME_PARAM = "55P02"
    LOCK_NOT_AVAILABLE = "55P03"
    UNSAFE_NEW_ENUM_VALUE_USAGE = "55P04"
    OPERATOR_INTERVENTION = "57000"
    QUERY_CANCELED = "57014"
    ADMIN_SHUTDOWN = "57P01"
    CRASH_SHUTDOWN = "57P02"
    CANNOT_CONNECT_NOW = "57P03"
    DATABASE_DROPPED = "57P04"
    IDLE_SESSION_TIMEOUT = "57P05"
    SYSTEM_ERROR = "58000"
    IO_ERROR = "58030"
    UNDEFINED_FILE = "58P01"
    DUPLICATE_FILE = "58P02"
    FILE_NAME_TOO_LONG = "58P03"
    INTERNAL_ERROR = "XX000"
    DATA_CORRUPTED = "XX001"
    INDEX_CORRUPTED = "XX002"
    NO_DATA = "02000"
    TRIGGERED_ACTION_EXCEPTION = "09000"
    DIAGNOSTICS_EXCEPTION = "0Z000"
    STACKED_DIAGNOSTICS_ACCESSED_WITHOUT_ACTIVE_HANDLER = "0Z002"
    CASE_NOT_FOUND = "20000"
    SQL_ROUTINE_EXCEPTION = "2F000"
    FUNCTION_EXECUTED_NO_RETURN_STATEMENT = "2F005"
    TRIGGER_PROTOCOL_VIOLATED = "39P01"
    PLPGSQL_ERROR = "P0000"
    RAISE_EXCEPTION = "P0001"
    NO_DATA_FOUND = "P0002"
    TOO_MANY_ROWS = "P0003"
    ASSERT_FAILURE = "P0004"

    @classmethod
    def _missing_(cls, value: object) -> "SqlState | None":
        """RAISE can give any code."""
        if not (isinstance(value, str) and re.fullmatch("[0-9A-Z]{5}", value)):
            return None
        state = str.__new__(cls, value)
        state._name_ = state._value_ = value
        return state


def condition_named(name: str) -> SqlState:
    """By its SQLSTATE, or by the name that PL/pgSQL knows it by."""
    if name.islower() and name.upper() in SqlState.__members__:
        return SqlState[name.upper()]
    try:
        return SqlState(name)
    except ValueError:
        message = f'unrecognized exception condition "{name}"'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message) from None


@dataclass(eq=False)
class SqlError(Exception):
    """A failure that a client is told about, with the fields of an ErrorResponse."""

    state: SqlState
    message: str
    position: int | None = None
    """The offset of the cause in the statement's text, in characters from 0."""
    detail: str | None = None
    hint: str | None = None
    context: str | None = None
    schema: str | None = None
    table: str | None = None
    column: str | None = None
    constraint: str | None = None
    datatype: str | None = None

    def __str__(self) -> str:
        return self.message

    def at(self, position: int | None) -> Self:
        """Point at `position`, unless the error already points at something nearer."""
        if self.position is None:
            self.position = position
        return self


@dataclass(frozen=True, slots=True)
class Notice:
    """A message for the client that does not stop the statement."""

    message: str
    state: SqlState = SqlState.SUCCESSFUL_COMPLETION
    severity: str = "NOTICE"
    detail: str | None = None
    hint: str | None = None


def unsupported(feature: str, position: int | None = None) -> SqlError:
    """The error for something that PostgreSQL does and Howdah does not."""
    return SqlError(SqlState.FEATURE_NOT_SUPPORTED, f"{feature} is not supported", position)


def as_sql_error(fault: Exception) -> SqlError:
    """Give any exception the form in which a client is told of it."""
    match fault:
        case SqlError():
            return fault
        case RecursionError():
            return SqlError(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
        case MemoryError():
            return SqlError(SqlState.OUT_OF_MEMORY, "out of memory")
        case _:
            # Its text may quote anybody's data, so that goes with the traceback to the log alone.
            error = SqlError(
                SqlState.INTERNAL_ERROR,
                f"internal error: {type(fault).__name__}",
                hint="This is a fault in Howdah. The server's log has the details.",
            )
            error.__cause__ = fault
            return error
