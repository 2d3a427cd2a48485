"""The words by which `claims` reads a sentence. Chinese and Japanese borrow the English ones."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NEGATIONS = _set(
    "not never no cannot nor avoid avoids without stop disable disabled disables disabling off "
    "false forbid forbidden forbids disallow disallowed deny denied ban banned prohibited exclude "
    "excluded"
)
# What follows one of these says where or when the rest holds.
QUALIFIERS = _set(
    "in for on at when if unless except during inside outside under within until while with from"
)
CHOOSING = _set("use uses used using prefer prefers preferred choose chose")
FILLERS = (
    QUALIFIERS
    | CHOOSING
    | _set(
        "a an the is are was were be been being am do does did has have had will would shall "
        "should must may can could need needs to of by as and or but so that this these those it "
        "its we our us you your i my they their them there all any each every always ever please "
        "just only now currently also still longer anymore more make sure ensure remember set "
        "enable enabled enables enabling true allow allowed allows permitted include included "
        "require requires turn turned into than then very"
    )
)
PRONOUNS = _set("it its they their them this these those that here there otherwise then else")
SYNONYMS = {
    "db": "database",
    "repo": "repository",
    "config": "configuration",
    "prod": "production",
    "execute": "run",
    "max": "maximum",
    "min": "minimum",
    "postgresql": "postgres",
}
# Choosing one of a row rules out the others.
RIVALS = {
    word: row
    for row in (
        "tabs spaces",
        "before after",
        "single double",
        "ascending descending",
        "public private",
        "optional required",
        "sync async",
        "synchronous asynchronous",
        "uppercase lowercase",
        "camelcase snake_case kebab-case pascalcase",
        "npm pnpm yarn",
    )
    for word in row.split()
}
# Products of which a team picks one for a purpose. Unlike rivals, each is also a subject.
ALTERNATIVES = (
    "redis memcached valkey",
    "postgres mysql mariadb sqlite mongodb dynamodb",
    "kafka rabbitmq sqs nats",
    "prisma drizzle typeorm sequelize",
    "jest vitest mocha",
    "playwright cypress selenium",
    "pytest unittest",
    "webpack vite rollup esbuild",
    "eslint biome oxlint",
    "pip poetry uv pipenv",
    "react vue svelte angular",
    "redux zustand mobx jotai",
    "express fastify koa hono",
    "django flask fastapi",
    "zod yup joi valibot",
    "moment dayjs luxon date-fns",
    "axios ky fetch",
    "terraform pulumi cloudformation",
    "aws gcp azure",
)
# A number after one of these names a thing, where another would measure it.
NUMBERED = _set(
    "step phase stage item entry note fact rule case issue ticket bug pr adr rfc service server "
    "shard worker module package team tenant customer user region zone tier table queue job task "
    "host cluster component feature migration sprint error number row line chapter section"
)
MEASURING = _set("max maximum min minimum keep run retry wait limit target support indent")
_SIZES: dict[str, dict[str, float]] = {
    "time": {
        "ms millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "week weeks": 604_800,
        "month months": 2_592_000,
        "year years": 31_104_000,
    },
    "size": {"byte bytes": 1, "kb kib": 2**10, "mb mib": 2**20, "gb gib": 2**30},
    "share": {"% percent": 1},
    "count": {"times": 1},
}
UNITS = {
    name: (dimension, size)
    for dimension, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_NUMBERS = "zero one two three four five six seven eight nine ten"
NUMBERS = {word: str(value) for value, word in enumerate(_NUMBERS.split())}

# The longest that fits is taken, so a word that only looks like a negation maps to itself.
TRANSLATED = {
    word: english or word
    for english, words in {
        "": "不同 不过 不仅 不断 不足 区别 类别 级别 分别 识别 特别 别名 用户 应用 作用 调用",
        "not": "不 不要 不得 不能 不可 不可以 不应 不应该 不准 不允许 不再 不是 别 勿 切勿 请勿 "
        "禁止 严禁 避免 没有 无需 从不 永不 绝不 禁用 关闭 停用 ない ません ず 無効 避け 禁じ",
        "always": "总是 總是 始终 永远 一律 必须 必須 务必 应该 需要 要 请 可以 允许 启用 啟用 "
        "开启 打开 是 为 的 了 都 请务必 常に 必ず 絶対 決して 有効 許可 なければならない "
        "なければなりません なければいけない なくてはいけない まず",
        "use": "使用 用 采用 使 利用",
        "instead of": "而不是 而非 而不用",
        "in": "在",
        "ms": "毫秒 ミリ秒",
        "seconds": "秒 秒钟",
        "minutes": "分钟 分鐘 分間",
        "hours": "小时 小時",
        "times": "次 回",
    }.items()
    for word in words.split()
}
