#!/usr/bin/env bash
# The servers that the cluster tests use, on loopback. Needs Linux, JDK 25, Maven 3.10, micromamba, openssl and curl.
#
#   scripts/servers.sh install          fetch the servers and the Java client
#   scripts/servers.sh start [NAME...]  install if need be, start with no data, wait until they answer
#   scripts/servers.sh env              print the variables that the tests read: eval "$(scripts/servers.sh env)"
#   scripts/servers.sh stop [NAME...]   stop them and remove their data
#
# NAME is elasticsearch, opensearch or secure (Elasticsearch with TLS and passwords); the default is all three.
# HARNESS_SERVERS_DIR moves the folder, HARNESS_SERVERS_PORT the first of six ports, HARNESS_SERVERS_HEAP the heap.
set -euo pipefail
umask 022

ELASTICSEARCH=8.19.21
OPENSEARCH=3.5.0
ROOT=$(cd "$(dirname "$0")/.." && pwd)
# Outside the checkout: under root the servers run as `nobody`, who cannot enter most home folders.
DIR=$(realpath -m "${HARNESS_SERVERS_DIR:-/var/tmp/relevance-harness-servers-$(id -u)}")
FIRST_PORT=${HARNESS_SERVERS_PORT:-19200}
HEAP=${HARNESS_SERVERS_HEAP:-512m}
ES_HOME=$DIR/elasticsearch-$ELASTICSEARCH
OS_PREFIX=$DIR/opensearch-$OPENSEARCH
OS_HOME=$OS_PREFIX/libexec/opensearch
CLIENT=$DIR/java-client-$(cksum <"$ROOT/tests/deploy/java/pom.xml" | cut -d' ' -f1)
declare -A OFFSET=([elasticsearch]=0 [opensearch]=1 [secure]=2)

fail() { echo "servers.sh: $*" >&2; exit 1; }
say() { echo "servers.sh: $*" >&2; }
port() { echo $((FIRST_PORT + OFFSET[$1])); }
url() { if [[ $1 == secure ]]; then echo "https://127.0.0.1:$(port "$1")"; else echo "http://127.0.0.1:$(port "$1")"; fi; }

if ((EUID == 0)); then
    UNPRIVILEGED=(setpriv --reuid="$(id -u nobody)" --regid="$(id -g nobody)" --clear-groups)
else
    UNPRIVILEGED=()
fi

fetch() { # Maven coordinates, folder
    (cd "$DIR" && mvn -q -B dependency:copy -Dartifact="$1" -DoutputDirectory="$2" >&2)
}

unpack() { # zip file, folder
    mkdir -p "$2" && (cd "$2" && jar xf "$1")
}

require() { # program, least version
    local found
    found=$("$1" --version 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)*' | sed -n 1p) || fail "$1 does not run"
    printf '%s\n' "$2" "$found" | sort -VC || fail "$1 is version $found; install $2 or later"
}

install() {
    for tool in java jar mvn micromamba openssl curl; do
        command -v "$tool" >/dev/null || fail "$tool is not installed"
    done
    require java 25
    require mvn 3.10
    mkdir -p "$DIR"
    [[ -O $DIR ]] || fail "$DIR belongs to another user; set HARNESS_SERVERS_DIR"
    local downloads=$DIR/downloads
    if [[ ! -e $ES_HOME/.installed ]]; then
        say "installing Elasticsearch $ELASTICSEARCH"
        fetch "org.elasticsearch.distribution.integ-test-zip:elasticsearch:$ELASTICSEARCH:zip" "$downloads"
        rm -rf "$ES_HOME"
        unpack "$downloads/elasticsearch-$ELASTICSEARCH.zip" "$DIR"
        chmod +x "$ES_HOME"/bin/*
        touch "$ES_HOME/.installed"
    fi
    if [[ ! -e $OS_PREFIX/.installed ]]; then
        say "installing OpenSearch $OPENSEARCH"
        rm -rf "$OS_PREFIX"
        micromamba create -q -y -p "$OS_PREFIX" -c conda-forge --no-deps --always-copy "opensearch=$OPENSEARCH" >&2
        fetch "org.opensearch.plugin:opensearch-knn:$OPENSEARCH.0:zip" "$downloads"
        mkdir -p "$OS_HOME/plugins" "$OS_HOME/extensions"
        unpack "$downloads/opensearch-knn-$OPENSEARCH.0.zip" "$OS_HOME/plugins/opensearch-knn"
        touch "$OS_PREFIX/.installed"
    fi
    if [[ ! -e $CLIENT/.installed ]]; then
        say "installing the Java client"
        mvn -q -B -f "$ROOT/tests/deploy/java/pom.xml" dependency:copy-dependencies -DoutputDirectory="$CLIENT" >&2
        touch "$CLIENT/.installed"
    fi
    rm -rf "$downloads"
    chmod -R a+rX "$ES_HOME" "$OS_PREFIX"
    "${UNPRIVILEGED[@]}" test -r "$ES_HOME/.installed" ||
        fail "the user nobody cannot reach $DIR; set HARNESS_SERVERS_DIR to a folder that all users can enter"
}

# The process of a server, if it runs. A reused process id does not count.
pid_of() {
    local pid
    pid=$(cat "$DIR/$1.pid" 2>/dev/null) || return 1
    grep -qaF "$DIR/run/$1/" "/proc/$pid/cmdline" 2>/dev/null && echo "$pid"
}

# Runs a program of a server's distribution as that server's user, with its folders.
as_server() {
    local run=$DIR/run/$1 java_home
    shift
    java_home=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java.home = //p')
    exec env -i PATH="$PATH" HOME="$run/tmp" \
        ES_JAVA_HOME="$java_home" ES_PATH_CONF="$run/config" ES_TMPDIR="$run/tmp" \
        OPENSEARCH_JAVA_HOME="$java_home" OPENSEARCH_PATH_CONF="$run/config" OPENSEARCH_TMPDIR="$run/tmp" \
        "${UNPRIVILEGED[@]}" "$@"
}

own() { if ((EUID == 0)); then chown -R nobody: "$DIR/run/$1"; fi; }

configure() { # name, home, settings file
    local run=$DIR/run/$1
    rm -rf "$run"
    mkdir -p "$run"/{data,logs,tmp}
    cp -r "$2/config" "$run/config"
    # The stock options write logs and heap dumps into the distribution, which is read-only here.
    sed -i -E '/-Xm[sx]|-Xlog|HeapDump|ErrorFile/d' "$run/config/jvm.options"
    printf '%s\n' "-Xms$HEAP" "-Xmx$HEAP" >>"$run/config/jvm.options"
    cat >"$run/config/$3" <<YAML
cluster.name: test-$1
discovery.type: single-node
network.host: 127.0.0.1
http.port: $(port "$1")
transport.port: $(($(port "$1") + 3))
path.data: $run/data
cluster.routing.allocation.disk.threshold_enabled: false
YAML
}

# A self-signed certificate, and two users with a new password: `admin`, and `reader`, who may only read `shop*`.
secure() {
    local config=$DIR/run/secure/config password
    openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=localhost \
        -addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout "$config/key.pem" -out "$config/ca.pem" 2>/dev/null
    password=$(openssl rand -hex 16)
    (umask 077 && echo "$password" >"$DIR/password")
    echo 'reader: {indices: [{names: ["shop*"], privileges: [read]}]}' >"$config/roles.yml"
    cat >>"$config/elasticsearch.yml" <<YAML
xpack.security.enabled: true
xpack.security.http.ssl: {enabled: true, key: key.pem, certificate: ca.pem}
YAML
    own secure
    for account in admin:superuser reader:reader; do
        printf '%s\n' "$password" "$password" |
            (cd "$config" && as_server secure "$ES_HOME/bin/elasticsearch-users" useradd "${account%:*}" -r "${account#*:}") \
                >"$DIR/secure.log" 2>&1 || fail "could not add a user; see $DIR/secure.log"
    done
}

launch() {
    local run=$DIR/run/$1 program=$ES_HOME/bin/elasticsearch
    if (exec 3<>"/dev/tcp/127.0.0.1/$(port "$1")") 2>/dev/null; then
        fail "port $(port "$1") is in use; set HARNESS_SERVERS_PORT"
    fi
    if [[ $1 == opensearch ]]; then
        configure "$1" "$OS_HOME" opensearch.yml
        program=$OS_HOME/bin/opensearch
    else
        configure "$1" "$ES_HOME" elasticsearch.yml
        if [[ $1 == secure ]]; then secure; else echo "xpack.security.enabled: false" >>"$run/config/elasticsearch.yml"; fi
    fi
    own "$1"
    (cd "$run" && as_server "$1" setsid "$program" -Epath.logs="$run/logs") </dev/null >"$DIR/$1.log" 2>&1 &
    echo $! >"$DIR/$1.pid"
}

answers() {
    local health
    health="$(url "$1")/_cluster/health?wait_for_status=yellow&timeout=1s"
    if [[ $1 == secure ]]; then
        echo "user = admin:$(cat "$DIR/password")" |
            curl -fs --noproxy '*' -K - --cacert "$DIR/run/secure/config/ca.pem" -o /dev/null "$health"
    else
        curl -fs --noproxy '*' -o /dev/null "$health"
    fi
}

start() {
    install
    for name in "$@"; do pid_of "$name" >/dev/null || launch "$name"; done
    local deadline=$((SECONDS + 300))
    for name in "$@"; do
        until answers "$name"; do
            if ((SECONDS > deadline)) || ! kill -0 "$(cat "$DIR/$name.pid")" 2>/dev/null; then
                tail -n 30 "$DIR/$name.log" >&2
                fail "$name did not start; its log is $DIR/$name.log"
            fi
            sleep 1
        done
        say "$name answers at $(url "$name")"
    done
}

stop() {
    local pid
    for name in "$@"; do
        if pid=$(pid_of "$name"); then
            # Each server leads its own process group, and its data is about to go: no need for a clean exit.
            kill -KILL -- "-$pid"
            while pid_of "$name" >/dev/null; do sleep 0.2; done
            say "$name stopped"
        fi
        rm -rf "$DIR/run/$name" "$DIR/$name.pid"
        if [[ $name == secure ]]; then rm -f "$DIR/password"; fi
    done
}

print_env() {
    show() { printf 'export %s=%q\n' "$1" "$2"; }
    if pid_of elasticsearch >/dev/null; then show HARNESS_TEST_ELASTICSEARCH "$(url elasticsearch)"; fi
    if pid_of opensearch >/dev/null; then show HARNESS_TEST_OPENSEARCH "$(url opensearch)"; fi
    if pid_of secure >/dev/null; then
        show HARNESS_TEST_SECURE "$(url secure)"
        show HARNESS_TEST_SECURE_CA "$DIR/run/secure/config/ca.pem"
        show HARNESS_TEST_SECURE_PASSWORD "$(cat "$DIR/password")"
    fi
    if [[ -e $CLIENT/.installed ]]; then show HARNESS_TEST_JAVA_CLIENT "$CLIENT"; fi
}

command=${1:-}
names=("${@:2}")
((${#names[@]})) || names=(elasticsearch opensearch secure)
for name in "${names[@]}"; do
    [[ -v OFFSET[$name] ]] || fail "no server is called $name; choose from: ${!OFFSET[*]}"
done
case $command in
install) install ;;
start) start "${names[@]}" ;;
stop) stop "${names[@]}" ;;
env) print_env ;;
*) sed -n '2,10s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
