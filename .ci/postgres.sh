# Installs PostgreSQL 18 and starts it as the tests' oracle, until the calling script ends.

# PostgreSQL refuses to run as root.
as_postgres() {
  if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

start_postgres() {
  oracle_home=$(mktemp -d)
  micromamba create --quiet --yes --prefix "$oracle_home/env" --channel conda-forge postgresql=18
  # Only the clients go on the path: the environment may bring a Python of its own.
  mkdir "$oracle_home/clients"
  ln -s "$oracle_home"/env/bin/{psql,pg_dump,pg_restore,pgbench} "$oracle_home/clients"
  export PATH=$oracle_home/clients:$PATH
  # Most databases have this locale, and a bare machine has only its source.
  export LOCPATH=$oracle_home/locales
  mkdir "$oracle_home/run" "$LOCPATH"
  localedef --inputfile en_US --charmap UTF-8 "$LOCPATH/en_US.utf8"
  if [ "$(id -u)" = 0 ]; then
    id postgres >/dev/null 2>&1 || useradd --system postgres
    chmod 755 "$oracle_home"
    chown postgres "$oracle_home/run"
  fi

  local port
  port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  as_postgres "$oracle_home/env/bin/initdb" --pgdata "$oracle_home/run/data" --auth trust \
    --username postgres --encoding UTF8 --locale-provider builtin --builtin-locale C.UTF-8 >/dev/null
  trap stop_postgres EXIT
  as_postgres "$oracle_home/env/bin/pg_ctl" start --silent --pgdata "$oracle_home/run/data" \
    --log "$oracle_home/run/log" \
    --options "-p $port -k $oracle_home/run -c listen_addresses=127.0.0.1 -c wal_level=logical -c fsync=off -c timezone=UTC"
  export HOWDAH_ORACLE=postgresql://postgres@127.0.0.1:$port/postgres
}

stop_postgres() {
  as_postgres "$oracle_home/env/bin/pg_ctl" stop --silent --mode fast --pgdata "$oracle_home/run/data"
  rm -rf "$oracle_home"
}
