import static org.neo4j.configuration.GraphDatabaseSettings.*;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import org.neo4j.configuration.GraphDatabaseInternalSettings;
import org.neo4j.configuration.connectors.BoltConnector;
import org.neo4j.configuration.helpers.SocketAddress;
import org.neo4j.dbms.api.DatabaseManagementService;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;
import org.neo4j.internal.kernel.api.connectioninfo.ClientConnectionInfo;
import org.neo4j.internal.kernel.api.security.AuthenticationResult;
import org.neo4j.io.ByteUnit;
import org.neo4j.io.fs.DefaultFileSystemAbstraction;
import org.neo4j.kernel.api.security.AuthManager;
import org.neo4j.kernel.api.security.AuthToken;
import org.neo4j.kernel.impl.security.User;
import org.neo4j.kernel.internal.GraphDatabaseAPI;
import org.neo4j.logging.NullLogProvider;
import org.neo4j.memory.EmptyMemoryTracker;
import org.neo4j.server.configuration.ServerSettings;
import org.neo4j.server.security.SecureHasher;
import org.neo4j.server.security.SystemGraphCredential;
import org.neo4j.server.security.auth.FileUserRepository;

/** Started by ../neo4j-local with HOME PORT PAGE_CACHE, and the password on standard input. */
public final class Neo4jLocal {
    private static final String LOOPBACK = "127.0.0.1";
    private static final String USER = "neo4j";
    private static DatabaseManagementService service;

    public static void main(String[] args) throws InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(Neo4jLocal::stop));
        try {
            byte[] line = System.in.readAllBytes();
            byte[] password = Arrays.copyOf(line, line.length - 1);
            start(Path.of(args[0]).normalize(), Integer.parseInt(args[1]), args[2], password);
        } catch (Exception | LinkageError error) {
            Throwable cause = error;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            System.err.println("neo4j-local: " + cause.getMessage());
            System.exit(1);
        }
        Thread.currentThread().join();
    }

    /** Waits for a start in progress: a database cut off while being created never opens again. */
    private static synchronized void stop() {
        if (service != null) {
            service.shutdown();
            System.err.println("Neo4j has stopped.");
        }
    }

    private static synchronized void start(Path home, int port, String pageCache, byte[] password)
            throws Exception {
        requireFree(port);
        if (!Files.exists(home.resolve("data/databases/system"))) {
            setFirstPassword(home, password);
        }
        service = open(home, port, pageCache);
        var database = (GraphDatabaseAPI) service.database(DEFAULT_DATABASE_NAME);
        if (!database.isAvailable()) {
            throw new IOException("the database did not open; see " + home.resolve("logs/debug.log"));
        }
        if (!accepts(database, password)) {
            throw new IOException(home + " already has another password, which stays as it is."
                    + " Set NEO4J_PASSWORD to that one, or give --home a new folder.");
        }
        System.out.println("Neo4j is ready at bolt://" + LOOPBACK + ":" + port
                + " for the user " + USER + ". Stop it with Ctrl-C.");
    }

    /** Neo4j would notice too, but only after opening its databases. */
    private static void requireFree(int port) throws IOException {
        try {
            new ServerSocket(port, 1, InetAddress.getByName(LOOPBACK)).close();
        } catch (IOException error) {
            throw new IOException("cannot listen on port " + port + " (" + error.getMessage()
                    + "); choose another with --port");
        }
    }

    /** Neo4j makes its first user from this file, so the default password is never valid. */
    private static void setFirstPassword(Path home, byte[] password) throws Exception {
        Path file = home.resolve("data/dbms/auth.ini");
        Files.deleteIfExists(file);
        var users = new FileUserRepository(new DefaultFileSystemAbstraction(), file,
                NullLogProvider.getInstance(), EmptyMemoryTracker.INSTANCE);
        users.start();
        var hash = SystemGraphCredential.createCredentialForPassword(
                password.clone(), new SecureHasher());
        users.create(new User(USER, null, hash, false, false));
    }

    private static DatabaseManagementService open(Path home, int port, String pageCache) {
        var address = new SocketAddress(LOOPBACK, port);
        long replan = Long.getLong(
                "replanSeconds", cypher_min_replan_interval.defaultValue().toSeconds());
        return new DatabaseManagementServiceBuilder(home)
                .setConfig(BoltConnector.enabled, true)
                .setConfig(BoltConnector.listen_address, address)
                .setConfig(BoltConnector.advertised_address, address)
                // Otherwise every stop idles for ten seconds after the databases have closed.
                .setConfig(GraphDatabaseInternalSettings.netty_server_shutdown_quiet_period, 0)
                .setConfig(auth_enabled, true)
                .setConfig(udc_enabled, false)
                .setConfig(ServerSettings.allow_telemetry, false)
                .setConfig(BoltConnector.server_bolt_telemetry_enabled, false)
                .setConfig(preallocate_logical_logs, false)
                .setConfig(keep_logical_logs, "2 days 2G")
                // Unset, this lets LOAD CSV read any of the user's files.
                .setConfig(load_csv_file_url_root, home.resolve("import"))
                .setConfig(cypher_min_replan_interval, Duration.ofSeconds(replan))
                .setConfig(pagecache_memory, ByteUnit.parse(pageCache))
                .build();
    }

    private static boolean accepts(GraphDatabaseAPI database, byte[] password) throws Exception {
        var login = database.getDependencyResolver().resolveDependency(AuthManager.class).login(
                AuthToken.newBasicAuthToken(USER, password),
                ClientConnectionInfo.EMBEDDED_CONNECTION);
        return login.subject().getAuthenticationResult() == AuthenticationResult.SUCCESS;
    }
}
