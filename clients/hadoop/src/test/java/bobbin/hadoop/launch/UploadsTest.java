package bobbin.hadoop.launch;

import static org.junit.jupiter.api.Assertions.assertEquals;

import bobbin.hadoop.api.Api;
import bobbin.hadoop.api.Connection;
import bobbin.hadoop.api.Login;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;

class UploadsTest {
  private static final int FILES = 4;
  private static final int PROXY_LIMIT = 4 << 20;

  private final Phaser refusals = new Phaser(FILES);
  private final AtomicInteger largestTaken = new AtomicInteger();

  /** Plays a proxy that refuses every file's first piece at the same moment. */
  private void answer(HttpExchange call) throws IOException {
    int size = call.getRequestBody().readAllBytes().length;
    if (size > PROXY_LIMIT) {
      refusals.arriveAndAwaitAdvance();
      call.sendResponseHeaders(413, -1);
    } else {
      largestTaken.accumulateAndGet(size, Math::max);
      call.sendResponseHeaders(call.getRequestMethod().equals("HEAD") ? 404 : 204, -1);
    }
    call.close();
  }

  @Test
  void halvesItsPiecesOnceForRefusalsOfTheSameSize() throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    server.createContext("/", this::answer);
    server.setExecutor(threads);
    server.start();
    try {
      Configuration conf = new Configuration(false);
      conf.set("bobbin.url", "http://127.0.0.1:" + server.getAddress().getPort());
      Uploads uploads = new Uploads(new Api(new Connection(Login.of(conf, "header.e30.signature"))));
      List<Callable<String>> puts = new ArrayList<>();
      for (byte file = 0; file < FILES; file++) {
        byte[] content = new byte[2 * PROXY_LIMIT];
        Arrays.fill(content, file);
        puts.add(() -> uploads.put(content));
      }
      for (Future<String> put : threads.invokeAll(puts)) {
        put.get();
      }
      largestTaken.set(0);
      uploads.put(new byte[3 * PROXY_LIMIT]);
      assertEquals(PROXY_LIMIT, largestTaken.get());
    } finally {
      server.stop(0);
      threads.shutdownNow();
    }
  }
}
