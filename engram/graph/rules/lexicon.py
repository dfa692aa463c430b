"""Words that the rules know."""

from engram.core.times import MONTH_SPELLINGS, WEEKDAYS
from engram.graph import names
from engram.graph.vocabulary import EntityType, Thing


def _things(type_: EntityType, spellings: str) -> dict[str, Thing]:
    return {names.key(name): Thing(name.replace("_", " "), type_) for name in spellings.split()}


# These mean the same in any letter case.
KNOWN = _things(
    "technology",
    """
    Airflow Android Ansible AWS Azure BigQuery Bitbucket C# C++ ChatGPT CircleCI Claude_Code ClickHouse Clojure
    Cloudflare CMake CockroachDB CORS CSS CSV CUDA Datadog Debian Deno Django Docker Docker_Compose DuckDB DynamoDB
    EC2 Elasticsearch Emacs Erlang esbuild FastAPI Fastify Figma Firebase Firefox GCP GitHub GitHub_Actions GitLab
    Gradle Grafana GraphQL gRPC Gunicorn Haskell Heroku Homebrew HTML htmx Hugging_Face iOS JavaScript Jinja2 Jira
    jQuery JSON JSONL JUnit Jupyter JWT Kafka Keras Kotlin Kubernetes LangChain Laravel Linux LLVM Lua macOS MariaDB
    Markdown Matplotlib MCP Memcached MongoDB MySQL NATS Neo4j Neovim NestJS Netlify Next.js nginx Node.js NumPy Nuxt
    OAuth OCaml Ollama OpenAI OpenAPI OpenSearch OpenSSL OpenTelemetry Perl PgBouncer PHP PostCSS PostgreSQL
    PowerShell Prisma Protobuf Pydantic PyPI Python PyTorch RabbitMQ React_Native React_Router Redis Redux S3 Scala
    scikit-learn SciPy shadcn SQL SQLAlchemy SQLite SQS SSE Supabase Svelte SvelteKit SwiftUI systemd Tailwind Tauri
    TensorFlow Terraform TOML tRPC Turbopack Twilio TypeScript Ubuntu Uvicorn Valkey Vercel Vite VS_Code Vue
    WebAssembly WebGL webpack WebRTC WebSocket WordPress Xcode XML YAML Zod Zustand
    """,
) | _things(
    "tool",
    "ESLint ffmpeg golangci-lint kubectl mypy npm pnpm pre-commit pyright pytest tmux tox tsc uv Vitest",
)

# Ordinary words too, unless they are capitalised within a sentence.
AMBIGUOUS = _things(
    "technology",
    """
    Angular Astro Babel Bootstrap Cassandra Celery Chrome Claude Cypress Dart Drizzle Electron Elixir Express Flask
    Flutter Go Java Jenkins Pandas Playwright Prometheus Puppeteer Rails React Remix Ruby Rust Safari Selenium Sentry
    Slack Snowflake Starlette Storybook Stripe Swift Tokio Windows
    """,
) | _things("tool", "Biome Bun Cargo Helm Jest Maven pip Poetry Prettier Ruff Yarn")

# Commands that say nothing about the work.
SHELL_WORDS = frozenset(
    """
    awk base64 basename bash break case cat cd chmod chown command continue cp curl cut date df diff dirname do done du
    echo elif else env esac eval exec exit export false fd fi file find for gh git grep head hexdump hostname if jq kill
    less ln local ls lsof mkdir mktemp mv nl nohup od open pgrep pkill popd printenv printf ps pushd pwd read readlink
    return rg rm rmdir sed seq set sh sleep sort source stat strings sudo tail tar tee test then time timeout touch tr
    trap tree true type uniq unset until unzip wait wc wget which while xargs xxd yes yq zsh
    """.split()
)

# Words that never begin or end a name.
FUNCTION_WORDS = frozenset(
    """
    a about above according across actually additionally after again against ah all almost along already also although
    always am among an and another any anyone anything anyway are around as at awesome aww based be because been
    before being below besides between both btw but by bye can cannot cheers congrats congratulations could currently
    dear definitely despite did do does during each either else especially even eventually ever every everyone
    everything except finally following for from furthermore glad had haha has have having he hello her here hers hey
    hi him his hmm how however i if in including initially inside instead into is it its just later let lets like look
    looking looks many maybe me meanwhile might more moreover most much must my neither never nevertheless no none
    nope nor not nothing now of off often oh ok okay on once only oops or originally other others otherwise our out
    over overall per perhaps please plus previously prior rather really recently several shall she should since so
    some someone something sometimes sorry sounds still subsequently such sure than thank thanks that the their them
    then there therefore these they this those though through throughout thus to today together tomorrow tonight too
    unfortunately unless unlike until up upon us usually very via was we well were what whatever when whenever where
    whereas whether which while who whom whose why with within without would wow yeah yep yes yesterday yet you your
    yours
    """.split()
)

# Words that often open a sentence, just before a name.
VERBS = frozenset(
    """
    add added adding ask avoid build call change check checking choose configure consider convert create created
    creating delete deploy disable drop dropped enable ensure explore find fix fixed generate get give handle
    implement implemented import improve include install installed keep launch load make meet met migrate migrated
    modify move moved open parse prefer provide read remember remove removed replace replaced return returns review
    run running save see select send set show start stop support switch switched take tell test try update updated
    upgrade use used uses using validate verify visit visited watch write
    """.split()
)

# Words that are no name alone, whatever their case.
COMMON_WORDS = (
    FUNCTION_WORDS
    | VERBS
    | {*MONTH_SPELLINGS, *WEEKDAYS, *(day[:3] for day in WEEKDAYS)}
    | frozenset(
        """
        pm utc one two three four five six seven eight nine ten first second third last next new old good great
        perfect excellent best better nice cool happy big small high medium low long short full main basic simple
        final current key total agent ai analysis answer api app approach args array assistant author auto back bash
        body bool boolean born branch bug button cache case changed changes ci class clean clear cli click client
        close code command comment commit complete completed component config configuration console const content
        context continue copy core count critical data date debug def default demo description design details dev dict
        directory doc docs documentation done download edit empty end enter entry env error errors event example
        examples exception exit expected export fail failed false feature features fetch field file files filter float
        folder form format found function general git glob go got grep group head header help home hope http https id
        ids implementation important index info init input int integration interface issue issues item items kind label
        layer learn level line lines link list local located log love manager map mb kb gb merge message messages
        method missing mode model module name names need nil node note notes null number object option optional
        options order os output overview package page part pass passed path pattern phase pick place plan pr print
        problem process project prompt prs pull push query question readme ready report request required reset
        response result results role root search section self server service session settings setup size skill skip
        solution source src started state status step steps str string success summary system table task tasks team
        template testing tests text think time tip title todo token tool tools true type types ui undefined unit
        unknown url urls usage user users ux value version view void wait warning web will work working action assert
        async await host master node_modules real round
        """.split()
    )
)

# Words for a person, before the name.
TITLES = frozenset(
    """
    actor actress aunt boss brother colleague cousin coworker dad daughter dr friend husband mom mr mrs ms president
    prof professor senator singer sir sister son teammate uncle wife
    """.split()
)

FILE_EXTENSIONS = frozenset(
    """
    astro bash c cc cfg cjs clj conf cpp cs css csv dart env erl ex exs feature go gradle graphql h hpp hs htm html
    ini ipynb java js json jsonc jsonl jsx kt lock lua md mdx mjs mod mts php plist prisma proto ps1 py pyi rb rs rst
    scala scss sh sql svelte swift tf toml ts tsx txt vue xml yaml yml zig
    """.split()
)
FILE_NAMES = frozenset("Dockerfile Gemfile Jenkinsfile Justfile Makefile Procfile .env .gitignore .npmrc".split())


def known(name: str) -> Thing | None:
    key = names.key(name)
    return KNOWN.get(key) or AMBIGUOUS.get(key)
