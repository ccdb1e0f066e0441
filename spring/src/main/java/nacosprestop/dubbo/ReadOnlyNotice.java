package nacosprestop.dubbo;

import java.util.ArrayList;
import java.util.List;
import nacosprestop.Safely;
import nacosprestop.pod.Admission;
import org.apache.dubbo.common.Version;
import org.apache.dubbo.common.extension.ExtensionLoader;
import org.apache.dubbo.remoting.Channel;
import org.apache.dubbo.remoting.RemotingException;
import org.apache.dubbo.remoting.exchange.Request;
import org.apache.dubbo.rpc.Protocol;
import org.apache.dubbo.rpc.protocol.dubbo.DubboProtocol;
import org.springframework.util.ClassUtils;

/** Tells the consumers that are connected to a stopping provider to call others, as Dubbo does at its own shutdown. */
public final class ReadOnlyNotice {
  // The notice is faster than Nacos. A consumer must first have heard of the instance that replaces this one.
  private static final long AFTER_THE_PUSH_MS = 1000;

  private final Admission admission;
  private final List<Channel> told = new ArrayList<>();

  private ReadOnlyNotice(Admission admission) {
    this.admission = admission;
  }

  public static void install(Admission admission) {
    ReadOnlyNotice notice = new ReadOnlyNotice(admission);
    admission.leaving.onChange(isLeaving -> Safely.run("tell Dubbo's consumers", isLeaving ? notice::give : notice::takeBack));
  }

  private void give() throws InterruptedException {
    Thread.sleep(AFTER_THE_PUSH_MS);
    if (!admission.leaving.isOn() || admission.isOver()) {
      return;
    }
    if (ExtensionLoader.getExtensionLoader(Protocol.class).getLoadedExtension("dubbo") != null) {
      // Not through the extension: one of its wrappers in Dubbo 3 hides the servers.
      DubboProtocol.getDubboProtocol().getServers().forEach(server -> told.addAll(server.getRemotingServer().getChannels()));
    }
    told.forEach(channel -> send(channel, "R"));
  }

  /** Before Dubbo 3.2 the notice lasts as long as the connection, which a consumer opens again by itself. */
  private void takeBack() {
    boolean canTakeBack = ClassUtils.isPresent("org.apache.dubbo.rpc.GracefulShutdown", Protocol.class.getClassLoader());
    told.forEach(canTakeBack ? channel -> send(channel, "W") : Channel::close);
    told.clear();
  }

  private static void send(Channel channel, String event) {
    Request request = new Request();
    request.setEvent(event);
    request.setTwoWay(false);
    request.setVersion(Version.getProtocolVersion());
    try {
      channel.send(request, false);
    } catch (RemotingException closed) {
      // That consumer has let go already.
    }
  }
}
