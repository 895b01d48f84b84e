import shutil
import zipfile

from harness.stack import ROOT, run


def put_version(shop, folder, version, name="ROOT.war", broken=False):
    """The test application, with a file that tells its version."""
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(shutil.copy(shop / "ROOT.war", folder / name), "a") as war:
        war.writestr("version.txt", version)
        war.writestr("META-INF/maven/shop/shop/pom.properties", f"version={version}\n")
        if broken:
            war.writestr("fail-to-start", "")
    return folder


def bake(shop, folder, version, tag):
    """An image from the example's Dockerfile."""
    put_version(shop, folder, version, name="shop.war")
    shutil.copy(ROOT / "examples/Dockerfile.baked", folder / "Dockerfile")
    run("docker", "build", "--tag", tag, folder)


def versions(stack, size):
    return {stack.request("/version.txt", on=w).text for w in stack.wait_until_whole(size)}
